package dev.cleave.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.Charset;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;

/** Text as editors and spreadsheets save it: UTF-8, or UTF-16 with a byte order mark. */
public final class TextInput {
    private TextInput() {}

    /** The reader fails on bytes that are not text, and replaces none. */
    public static Reader of(InputStream input) throws IOException {
        BOMInputStream marked = BOMInputStream.builder()
                .setInputStream(input)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        Charset charset = marked.hasBOM() ? Charset.forName(marked.getBOMCharsetName()) : UTF_8;
        return new InputStreamReader(marked, charset.newDecoder());
    }
}
