package dev.cleave.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.StringReader;
import java.nio.charset.CharacterCodingException;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The lines of a script as editors save it: UTF-8, or UTF-16 with a byte order mark, with LF or CRLF. */
public final class ScriptLines {
    private final Reader reader;
    private final UnaryOperator<String> filter;
    private int number;

    private ScriptLines(Reader reader, UnaryOperator<String> filter) {
        this.reader = new BufferedReader(reader);
        this.filter = filter;
    }

    public static ScriptLines of(String text) {
        return new ScriptLines(new StringReader(text), UnaryOperator.identity());
    }

    /** Typed input has no mark, and looking for one would wait for more keys. */
    public static ScriptLines of(InputStream input, boolean typed) throws IOException {
        return new ScriptLines(
                typed ? new InputStreamReader(input, UTF_8.newDecoder()) : TextInput.of(input),
                UnaryOperator.identity());
    }

    /** The filter sees each line, and gives the one that is read in its place. */
    public static ScriptLines of(InputStream input, UnaryOperator<String> filter) throws IOException {
        return new ScriptLines(TextInput.of(input), filter);
    }

    /** The next line, ending in LF; null after the last. A lone CR is text, as it may be inside a string. */
    public @Nullable String next() throws IOException {
        StringBuilder line = new StringBuilder();
        int c = read();
        if (c < 0) {
            return null;
        }
        for (; c >= 0 && c != '\n'; c = read()) {
            line.append((char) c);
        }
        if (!line.isEmpty() && line.charAt(line.length() - 1) == '\r') {
            line.setLength(line.length() - 1);
        }
        number++;
        return filter.apply(line.append('\n').toString());
    }

    /** Of the line last read. */
    int number() {
        return number;
    }

    /** The lines that follow a COPY, up to {@code \.} or the end. */
    public InputStream copyData() {
        return new InputStream() {
            private InputStream line = InputStream.nullInputStream();
            private boolean ended;

            @Override
            public int read() throws IOException {
                return fill() ? line.read() : -1;
            }

            /** The inherited method would swallow a failure that follows some bytes, and so commit half the rows. */
            @Override
            public int read(byte[] into, int offset, int length) throws IOException {
                int count = 0;
                while (count < length && fill()) {
                    count += line.read(into, offset + count, length - count);
                }
                return count == 0 && ended ? -1 : count;
            }

            private boolean fill() throws IOException {
                if (line.available() == 0 && !ended) {
                    String text = next();
                    if (text == null || text.equals("\\.\n")) {
                        ended = true;
                    } else {
                        line = new ByteArrayInputStream(text.getBytes(UTF_8));
                    }
                }
                return !ended;
            }
        };
    }

    private int read() throws IOException {
        try {
            int c = reader.read();
            if (c == 0) {
                throw new IOException("line " + (number + 1) + " holds a NUL, so this is not text in UTF-8");
            }
            return c;
        } catch (CharacterCodingException e) {
            throw new IOException("it is not text in UTF-8", e);
        }
    }
}
