package dev.cleave.execute.copy;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Cuts a stream of bytes into rows, wherever its messages happen to end. It holds only the unfinished row. */
abstract sealed class Splitter permits LineSplitter, TupleSplitter {
    static final long MAX_ROW_BYTES = Math.min(Runtime.getRuntime().maxMemory() / 8, 1 << 29);

    byte[] buffer = new byte[1 << 16];

    /** The unread bytes lie from here up to {@link #limit}. */
    int start;

    int limit;

    /** The number of the last line read. */
    long line;

    /** Whether the client has sent all. */
    boolean complete;

    /** Whether the data has ended by itself, so that the rest is ignored. */
    boolean ended;

    void add(byte[] data) {
        if (ended) {
            return;
        }
        int unread = limit - start;
        if (unread > MAX_ROW_BYTES) {
            line++;
            throw new SqlError(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "cleave: a row of COPY is longer than " + MAX_ROW_BYTES + " bytes")
                    .withHint("Look for a quote that is not closed, or give the router a larger heap.");
        }
        if (limit + data.length > buffer.length) {
            int needed = unread + data.length;
            byte[] room = needed > buffer.length ? new byte[needed + unread / 2] : buffer;
            System.arraycopy(buffer, start, room, 0, unread);
            buffer = room;
            start = 0;
            limit = unread;
        }
        System.arraycopy(data, 0, buffer, limit, data.length);
        limit += data.length;
    }

    /**
     * Null until more is added, or for good.
     *
     * @throws SqlError for a fault between rows, which no node would see; it lies in {@link #line}
     */
    abstract @Nullable Row next();

    byte[] take(int count) {
        start += count;
        return Arrays.copyOfRange(buffer, start - count, start);
    }

    SqlError malformed(String message) {
        ended = true;
        return new SqlError(SqlState.BAD_COPY_FILE_FORMAT, message);
    }
}
