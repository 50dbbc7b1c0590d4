package dev.cleave.execute.copy;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Rows of the binary format. What is malformed is passed on as a last row, for a node to say what is wrong with it. */
final class TupleSplitter extends Splitter {
    /** The signature, the flags and the length of an extension. */
    static final int HEADER_BYTES = 19;

    private static final byte[] SIGNATURE = "PGCOPY\n\377\r\n\0".getBytes(StandardCharsets.ISO_8859_1);

    private final int columns;
    private boolean headerDue = true;
    private boolean sawTrailer;

    TupleSplitter(int columns) {
        this.columns = columns;
    }

    @Override
    @Nullable
    Row next() {
        if (ended || start == limit) {
            return null;
        } else if (sawTrailer) {
            line++;
            throw malformed("received copy data after EOF marker");
        }
        ByteBuffer unread = ByteBuffer.wrap(buffer, start, limit - start).slice();
        if (!headerDue && unread.limit() >= Short.BYTES && unread.getShort(0) == -1) {
            start += Short.BYTES;
            sawTrailer = true;
            return next();
        }
        long size = headerDue ? headerSize(unread) : tupleSize(unread);
        if (size > unread.limit() && !complete) {
            return null;
        }
        int length = (int) Math.min(size, unread.limit());
        int lines = headerDue ? 0 : 1;
        line += lines;
        Row row = new Row(headerDue, take(length), length, line, lines, lines);
        headerDue = false;
        return row;
    }

    /** More than there is, if it is not all there. */
    private long headerSize(ByteBuffer unread) {
        if (unread.limit() < HEADER_BYTES) {
            return HEADER_BYTES;
        }
        int extension = unread.getInt(HEADER_BYTES - Integer.BYTES);
        ended = extension < 0
                || !Arrays.equals(buffer, start, start + SIGNATURE.length, SIGNATURE, 0, SIGNATURE.length);
        return ended ? HEADER_BYTES : (long) HEADER_BYTES + extension;
    }

    private long tupleSize(ByteBuffer unread) {
        long size = Short.BYTES;
        ended = unread.limit() >= size && unread.getShort(0) != columns;
        for (int field = 0; field < columns && !ended; field++) {
            size += Integer.BYTES;
            if (size > unread.limit()) {
                break;
            }
            int length = unread.getInt((int) size - Integer.BYTES);
            ended = length < -1;
            size += Math.max(length, 0);
        }
        return size;
    }
}
