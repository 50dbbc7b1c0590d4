package dev.cleave.move;

import static java.util.stream.Collectors.joining;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import org.postgresql.copy.CopyOut;

/** Reads rows out of a table with COPY, one at a time. Each comes with a number that says where it is to go. */
final class Outlet {
    private static final int BINARY_HEADER = 19;
    private static final int BINARY_TRAILER = 2;
    private static final int BINARY_TAG = 2 * Integer.BYTES;

    private Outlet() {}

    @FunctionalInterface
    interface Rows {
        /** The row is the rest of the array, as COPY FROM takes it. */
        void accept(int tag, byte[] bytes, int start);
    }

    /**
     * After a failure the connection can only be closed, unless the error was its own.
     *
     * @param tag an expression of type {@code int}
     */
    static void read(MoverConnection node, Table table, String tag, String condition, Rows rows) {
        String columns = table.columns().stream().map(column -> "r." + column).collect(joining(", "));
        try {
            CopyOut copy = node.copying()
                    .copyOut("COPY (SELECT %s, %s FROM ONLY %s r WHERE %s) TO STDOUT (FORMAT %s)"
                            .formatted(tag, columns, table.name(), condition, table.format()));
            int start = BINARY_HEADER;
            // The server sends each row as one message, and the header as part of the first.
            for (byte[] message = copy.readFromCopy(); message != null; message = copy.readFromCopy()) {
                if (!table.binary()) {
                    untagText(message, rows);
                } else if (message.length - start > BINARY_TRAILER) {
                    untagBinary(message, start, rows);
                }
                start = 0;
            }
        } catch (SQLException e) {
            throw node.error(e);
        }
    }

    /** Writes the lower count of fields over the end of the tag, so that the row need not be copied. */
    private static void untagBinary(byte[] message, int start, Rows rows) {
        ByteBuffer row = ByteBuffer.wrap(message);
        int tag = row.getInt(start + Short.BYTES + Integer.BYTES);
        row.putShort(start + BINARY_TAG, (short) (row.getShort(start) - 1));
        rows.accept(tag, message, start + BINARY_TAG);
    }

    private static void untagText(byte[] message, Rows rows) {
        int tag = 0;
        int at = 0;
        while (message[at] != '\t') {
            tag = tag * 10 + message[at++] - '0';
        }
        rows.accept(tag, message, at + 1);
    }
}
