package dev.cleave.move;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyIn;

/** Writes rows into a table with COPY, through a fixed buffer. It starts a COPY only when there is a row for one. */
final class Inlet implements AutoCloseable {
    /** Comes first in the transaction: functions in the table's checks and indexes may count on the usual path. */
    static final String USUAL_SEARCH_PATH = "SET LOCAL search_path TO DEFAULT";

    private static final byte[] HEADER = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(ISO_8859_1);
    private static final byte[] TRAILER = {-1, -1};
    private static final int BUFFER_BYTES = 64 * 1024;

    private final MoverConnection node;
    private final Table table;
    private final byte[] buffer = new byte[BUFFER_BYTES];
    private int filled;
    private @Nullable CopyIn copy;

    Inlet(MoverConnection node, Table table) {
        this.node = node;
        this.table = table;
    }

    /** Takes the rest of the array. Hot. */
    void write(byte[] bytes, int start) {
        try {
            append(copy == null ? start() : copy, bytes, start);
        } catch (SQLException e) {
            throw node.error(e);
        }
    }

    /** Waits until the node has stored the rows so far. Only now do its errors show. */
    void flush() {
        CopyIn running = copy;
        if (running == null) {
            return;
        }
        copy = null;
        try {
            if (table.binary()) {
                append(running, TRAILER, 0);
            }
            send(running);
            running.endCopy();
        } catch (SQLException e) {
            throw node.error(e);
        }
    }

    /** Takes the connection out of its COPY, so that it can commit or roll back. */
    @Override
    public void close() {
        flush();
    }

    private CopyIn start() throws SQLException {
        CopyIn started = node.copying()
                .copyIn("COPY %s (%s) FROM STDIN (FORMAT %s)"
                        .formatted(table.name(), String.join(", ", table.columns()), table.format()));
        copy = started;
        if (table.binary()) {
            append(started, HEADER, 0);
        }
        return started;
    }

    private void append(CopyIn running, byte[] bytes, int start) throws SQLException {
        for (int at = start; at < bytes.length; ) {
            if (filled == buffer.length) {
                send(running);
            }
            int length = Math.min(bytes.length - at, buffer.length - filled);
            System.arraycopy(bytes, at, buffer, filled, length);
            filled += length;
            at += length;
        }
    }

    private void send(CopyIn running) throws SQLException {
        running.writeToCopy(buffer, 0, filled);
        filled = 0;
    }
}
