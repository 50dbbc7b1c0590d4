package dev.cleave.execute.copy;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import org.jspecify.annotations.Nullable;

/**
 * From the lines of one node's COPY back to those of the client's data. A row costs about two bytes: how far each count
 * moved. Full pages go to a temporary file.
 */
final class LineMap implements AutoCloseable {
    private static final int PAGE_BYTES = 1 << 15;

    private final ByteBuffer lastPage = ByteBuffer.allocate(PAGE_BYTES);
    private @Nullable FileChannel file;
    private long spilled;
    private long lastClientLine;

    // A cursor, since a node's notices mostly ask for rising lines.
    private final ByteBuffer readPage = ByteBuffer.allocate(PAGE_BYTES);
    private long readPageStart = -1;
    private long position;
    private long rowStart;
    private long nodeLine;
    private long clientLine;

    /** Notes that the node's next row counts for so many lines there, and ends in this line of the client's. */
    void add(int nodeLines, long endsInClientLine) {
        write(nodeLines);
        write(endsInClientLine - lastClientLine);
        lastClientLine = endsInClientLine;
    }

    long clientLine(long wanted) {
        if (wanted <= rowStart) {
            position = rowStart = nodeLine = clientLine = 0;
        }
        while (nodeLine < wanted && position < spilled + lastPage.position()) {
            rowStart = nodeLine;
            nodeLine += read();
            clientLine += read();
        }
        return clientLine - (nodeLine - wanted);
    }

    /** Seven bits a byte; the eighth says that more follow. */
    private void write(long number) {
        long rest = number;
        do {
            if (!lastPage.hasRemaining()) {
                spill();
            }
            lastPage.put((byte) (rest > 0x7F ? rest | 0x80 : rest));
            rest >>>= 7;
        } while (rest > 0);
    }

    private long read() {
        long number = 0;
        for (int shift = 0; ; shift += 7) {
            int offset = (int) (position % PAGE_BYTES);
            byte part = page(position++ - offset).get(offset);
            number |= (part & 0x7FL) << shift;
            if (part >= 0) {
                return number;
            }
        }
    }

    private void spill() {
        try {
            if (file == null) {
                file = FileChannel.open(Files.createTempFile("cleave-copy", null), READ, WRITE, DELETE_ON_CLOSE);
            }
            for (lastPage.flip(); lastPage.hasRemaining(); ) {
                spilled += file.write(lastPage, spilled);
            }
            lastPage.clear();
        } catch (IOException failure) {
            throw error(failure);
        }
    }

    private ByteBuffer page(long start) {
        if (file == null || start == spilled) {
            return lastPage;
        }
        try {
            for (readPage.clear(); readPageStart != start && readPage.hasRemaining(); ) {
                if (file.read(readPage, start + readPage.position()) < 0) {
                    throw new IOException("the file has shrunk");
                }
            }
            readPageStart = start;
            return readPage;
        } catch (IOException failure) {
            throw error(failure);
        }
    }

    @Override
    public void close() {
        try {
            if (file != null) {
                file.close();
            }
        } catch (IOException failure) {
            throw error(failure);
        }
    }

    private static SqlError error(IOException failure) {
        return new SqlError(SqlState.IO_ERROR, "cleave: COPY cannot use its temporary file: " + failure);
    }
}
