package dev.cleave.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Map.entry;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Map;

/** A client encoding. Nodes speak it too, so rows pass through unconverted. */
public record Encoding(String name, Charset charset) {
    public static final Encoding UTF8 = new Encoding("UTF8", UTF_8);

    /** The encodings that Java maps as PostgreSQL does. SQL_ASCII means no conversion, and nodes store UTF-8. */
    private static final Map<String, String> CHARSETS = Map.ofEntries(
            entry("SQL_ASCII", "UTF-8"),
            entry("LATIN1", "ISO-8859-1"),
            entry("LATIN2", "ISO-8859-2"),
            entry("LATIN4", "ISO-8859-4"),
            entry("LATIN5", "ISO-8859-9"),
            entry("LATIN7", "ISO-8859-13"),
            entry("LATIN9", "ISO-8859-15"),
            entry("ISO_8859_5", "ISO-8859-5"),
            entry("ISO_8859_7", "ISO-8859-7"),
            entry("KOI8R", "KOI8-R"),
            entry("KOI8U", "KOI8-U"),
            entry("WIN866", "IBM866"),
            entry("WIN1250", "windows-1250"),
            entry("WIN1251", "windows-1251"),
            entry("WIN1252", "windows-1252"),
            entry("WIN1253", "windows-1253"),
            entry("WIN1254", "windows-1254"),
            entry("WIN1257", "windows-1257"));

    /** By the name that SHOW prints. */
    public static Encoding named(String name) {
        if (name.equals(UTF8.name) || name.equals("UNICODE")) {
            return UTF8;
        }
        String charset = CHARSETS.get(name);
        if (charset == null) {
            throw SqlError.refusal("client encoding " + name + " is not supported", "Use UTF8.");
        }
        return new Encoding(name, Charset.forName(charset));
    }

    public boolean isUtf8() {
        return charset.equals(UTF_8);
    }

    public String decode(byte[] bytes) {
        String text = decodeLoosely(bytes);
        try {
            // Only a text with a replacement character can have been invalid.
            return text.indexOf('\uFFFD') < 0
                    ? text
                    : charset.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException invalid) {
            throw new SqlError(
                    SqlState.CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"" + name + '"');
        }
    }

    public String decodeLoosely(byte[] bytes) {
        return new String(bytes, charset);
    }

    public byte[] encode(String text) {
        if (!isUtf8() && !charset.newEncoder().canEncode(text)) {
            throw new SqlError(
                    SqlState.UNTRANSLATABLE_CHARACTER,
                    "cleave: the statement needs a character that has no equivalent in encoding \"" + name + '"');
        }
        return encodeLoosely(text);
    }

    public byte[] encodeLoosely(String text) {
        return text.getBytes(charset);
    }
}
