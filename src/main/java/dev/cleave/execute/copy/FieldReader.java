package dev.cleave.execute.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.wire.Encoding;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads one column of each row as PostgreSQL will. Hot. */
final class FieldReader {
    private final Dialect dialect;
    private final Encoding encoding;
    private final int index;
    private final byte[] nullMarker;
    private final byte @Nullable [] defaultMarker;
    private final boolean forceNull;
    private final boolean forceNotNull;

    FieldReader(Dialect dialect, Encoding encoding, String column, int index) {
        this.dialect = dialect;
        this.encoding = encoding;
        this.index = index;
        this.nullMarker = dialect.nullMarker().getBytes(UTF_8);
        String marker = dialect.optional("default");
        this.defaultMarker = marker == null ? null : marker.getBytes(UTF_8);
        this.forceNull = dialect.forces("force_null", column);
        this.forceNotNull = dialect.forces("force_not_null", column);
    }

    Field read(Row row) {
        return dialect.isBinary() ? binary(row) : textual(row);
    }

    private Field binary(Row row) {
        ByteBuffer tuple = ByteBuffer.wrap(row.bytes());
        int start = Short.BYTES;
        for (int field = 0; start + Integer.BYTES <= row.length(); field++) {
            int length = tuple.getInt(start);
            if (length < -1 || length > row.length() - start - Integer.BYTES) {
                break;
            }
            int end = start + Integer.BYTES + Math.max(length, 0);
            if (field == index) {
                return length < 0
                        ? Field.of(Field.Kind.NULL, start, end)
                        : new Field(Field.Kind.VALUE, start, end, Arrays.copyOfRange(row.bytes(), end - length, end));
            }
            start = end;
        }
        return Field.UNREADABLE;
    }

    private Field textual(Row row) {
        int start = 0;
        int end = endOfField(row, start);
        for (int field = 0; field < index; field++) {
            if (end >= row.length()) {
                return Field.UNREADABLE;
            }
            start = end + 1;
            end = endOfField(row, start);
        }
        // A backslash that ends the data stands for nothing, not even in a marker.
        int rawEnd = end > row.length() ? row.length() - 1 : end;
        byte[] raw = toUtf8(Arrays.copyOfRange(row.bytes(), start, rawEnd));
        if (Arrays.equals(raw, nullMarker)) {
            return forceNotNull
                    ? new Field(Field.Kind.VALUE, start, rawEnd, raw)
                    : Field.of(Field.Kind.NULL, start, rawEnd);
        } else if (Arrays.equals(raw, defaultMarker)) {
            return Field.of(Field.Kind.DEFAULT, start, rawEnd);
        }
        byte[] value = dialect.isCsv() ? unquote(raw) : unescape(raw);
        if (value == null) {
            return Field.UNREADABLE;
        }
        return forceNull && Arrays.equals(value, nullMarker)
                ? Field.of(Field.Kind.NULL, start, rawEnd)
                : new Field(Field.Kind.VALUE, start, rawEnd, value);
    }

    /** Bytes that the encoding lacks need no care: whichever node gets them rejects them. */
    byte[] toUtf8(byte[] bytes) {
        return encoding.isUtf8() ? bytes : encoding.decodeLoosely(bytes).getBytes(UTF_8);
    }

    private int endOfField(Row row, int start) {
        byte[] bytes = row.bytes();
        boolean csv = dialect.isCsv();
        boolean quoted = false;
        int i = start;
        for (; i < row.length() && (quoted || bytes[i] != dialect.delimiter()); i++) {
            if (csv ? quoted && escapesNext(bytes, i, row.length()) : bytes[i] == '\\') {
                i++;
            } else if (csv && bytes[i] == dialect.quote()) {
                quoted = !quoted;
            }
        }
        return i;
    }

    private boolean escapesNext(byte[] bytes, int i, int length) {
        return bytes[i] == dialect.escape()
                && i + 1 < length
                && (bytes[i + 1] == dialect.escape() || bytes[i + 1] == dialect.quote());
    }

    /** Works in place, as the result is never longer. Null if a quote is left open. */
    private byte @Nullable [] unquote(byte[] raw) {
        int length = 0;
        boolean quoted = false;
        for (int i = 0; i < raw.length; i++) {
            if (quoted && escapesNext(raw, i, raw.length)) {
                raw[length++] = raw[++i];
            } else if (raw[i] == dialect.quote()) {
                quoted = !quoted;
            } else {
                raw[length++] = raw[i];
            }
        }
        return quoted ? null : length == raw.length ? raw : Arrays.copyOf(raw, length);
    }

    private static byte[] unescape(byte[] raw) {
        int length = 0;
        int i = 0;
        while (i < raw.length) {
            int value = raw[i++];
            if (value == '\\') {
                boolean hex = raw[i] == 'x' && digit(raw, i + 1, 16) >= 0;
                if (hex || digit(raw, i, 8) >= 0) {
                    int radix = hex ? 16 : 8;
                    int end = i + 3;
                    value = 0;
                    for (i += hex ? 1 : 0; i < end && digit(raw, i, radix) >= 0; i++) {
                        value = value * radix + digit(raw, i, radix);
                    }
                } else {
                    int named = "bfnrtv".indexOf(raw[i]);
                    value = named < 0 ? raw[i] : "\b\f\n\r\t\13".charAt(named);
                    i++;
                }
            }
            raw[length++] = (byte) value;
        }
        return length == raw.length ? raw : Arrays.copyOf(raw, length);
    }

    private static int digit(byte[] bytes, int i, int radix) {
        return i < bytes.length && bytes[i] > 0 ? Character.digit(bytes[i], radix) : -1;
    }
}
