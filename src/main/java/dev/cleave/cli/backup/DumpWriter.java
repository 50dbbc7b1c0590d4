package dev.cleave.cli.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.admin.clone.DumpedSchema.Statement;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/** Writes a file in the {@link Format}. */
final class DumpWriter {
    private static final byte[] MARK = Format.MARK.getBytes(UTF_8);

    private final CheckedOutputStream out;

    DumpWriter(OutputStream out) throws IOException {
        this.out = new CheckedOutputStream(new BufferedOutputStream(out, 64 * 1024), new CRC32C());
        line(Format.TITLE + Format.VERSION);
        line(Format.FOR_PSQL);
    }

    void heading(String text) throws IOException {
        line("\n-- " + text.replace("\n", "\n-- ") + "\n");
    }

    void statement(String sql) throws IOException {
        line(terminated(sql));
    }

    void inCluster(String sql) throws IOException {
        line(Format.IN_CLUSTER + terminated(sql).replace("\n", "\n" + Format.IN_CLUSTER));
    }

    void statements(List<Statement> statements) throws IOException {
        for (Statement statement : statements) {
            if (statement.needsCluster()) {
                inCluster(statement.sql());
            } else {
                statement(statement.sql());
            }
        }
    }

    /** Takes a whole row of COPY's text with each write. Closing it ends the rows. */
    OutputStream rows(String tableAndColumns) throws IOException {
        statement("COPY " + tableAndColumns + " FROM stdin");
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                out.write(b);
            }

            @Override
            public void write(byte[] row, int start, int length) throws IOException {
                if (Arrays.equals(row, start, start + Math.min(length, MARK.length), MARK, 0, MARK.length)) {
                    out.write('\\');
                }
                out.write(row, start, length);
            }

            @Override
            public void close() throws IOException {
                line("\\.\n");
            }
        };
    }

    void end() throws IOException {
        line("");
        line(Format.CHECKSUM + Long.toHexString(out.getChecksum().getValue()));
        line(Format.LAST_LINE);
        out.flush();
    }

    private static String terminated(String sql) {
        String text = Format.escaped(sql).stripTrailing();
        return text.endsWith(";") ? text : text + ";";
    }

    private void line(String text) throws IOException {
        out.write((text + "\n").getBytes(UTF_8));
    }
}
