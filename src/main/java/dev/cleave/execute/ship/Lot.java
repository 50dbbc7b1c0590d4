package dev.cleave.execute.ship;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Rows that travel together, cut into columns. An array holds each element as a row does: a length, or -1, and bytes. */
final class Lot {
    private static final int FIRST_BUFFER = 64;

    private final Spool spool;
    private final int pieceSize;
    private final Column[] columns;
    private long rows;
    private long bytes;

    Lot(Spool spool, int width, int pieceSize) {
        this.spool = spool;
        this.pieceSize = pieceSize;
        columns = new Column[width];
        Arrays.setAll(columns, index -> new Column());
    }

    long rows() {
        return rows;
    }

    long bytes() {
        return bytes;
    }

    long bytesOf(int column) {
        return columns[column].size;
    }

    /** Takes the values of a DataRow from that offset on. This is the hot path. */
    void add(byte[] row, int offset) {
        ByteBuffer lengths = ByteBuffer.wrap(row);
        int at = offset;
        for (Column column : columns) {
            int size = 4 + Math.max(0, lengths.getInt(at));
            column.append(row, at, size);
            at += size;
        }
        rows++;
        bytes += at - offset;
    }

    /** After the last row. */
    void seal() {
        for (Column column : columns) {
            column.stow();
            column.buffer = new byte[0];
        }
    }

    void write(int column, Consumer<ByteBuffer> out) {
        columns[column].pieces.forEach(piece -> out.accept(piece.get()));
    }

    private final class Column {
        final List<Supplier<ByteBuffer>> pieces = new ArrayList<>();
        byte[] buffer = new byte[FIRST_BUFFER];
        int filled;
        long size;

        void append(byte[] row, int offset, int length) {
            size += length;
            for (int done = 0; done < length; ) {
                if (filled == pieceSize) {
                    stow();
                } else if (filled == buffer.length) {
                    buffer = Arrays.copyOf(buffer, Math.min(pieceSize, 4 * filled));
                }
                int part = Math.min(length - done, buffer.length - filled);
                System.arraycopy(row, offset + done, buffer, filled, part);
                filled += part;
                done += part;
            }
        }

        void stow() {
            if (filled > 0) {
                pieces.add(spool.keep(buffer, filled));
                filled = 0;
            }
        }
    }
}
