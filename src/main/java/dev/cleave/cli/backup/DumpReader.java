package dev.cleave.cli.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.cli.client.Script;
import dev.cleave.cli.client.ScriptLines;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.CRC32C;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.jspecify.annotations.Nullable;

/** Reads a file in the {@link Format}, also as an editor or gzip has saved it, and tells whether it is whole. */
public final class DumpReader {
    private final boolean mayBeEdited;
    private final CRC32C checksum = new CRC32C();
    private final ScriptLines lines;
    private final Script script;
    private boolean hasChecksum;
    private boolean matchesChecksum;
    private int linesAfterChecksum;
    private String lastLine = "";

    /** Refuses what does not start as a dump does. */
    public DumpReader(InputStream input, boolean mayBeEdited) throws IOException {
        this.mayBeEdited = mayBeEdited;
        lines = ScriptLines.of(unpacked(input), this::follow);
        script = new Script(lines, () -> true, continued -> {});
        String title = lines.next();
        if (title == null) {
            throw new IOException("it is empty");
        } else if (!title.startsWith(Format.TITLE)) {
            throw new IOException(
                    "its first line is not one that 'cleave dump' writes. Give other SQL to 'cleave sql -f'");
        } else if (title.contains("\r")) {
            throw new IOException("its lines end in CR alone. Save it with LF or CRLF");
        } else if (!title.strip().equals(Format.TITLE + Format.VERSION)) {
            throw new IOException("it is not in format " + Format.VERSION + ", so it needs a newer version of Cleave");
        }
    }

    /** Reads what is left, and fails if the file was cut short or changed. */
    public void requireWhole() throws IOException {
        while (lines.next() != null) {
            // Each line is followed as it passes.
        }
        if (linesAfterChecksum > 1) {
            throw new IOException("something has been added after its checksum");
        } else if (!hasChecksum || !lastLine.strip().equals(Format.LAST_LINE)) {
            throw new IOException("it is cut short: it does not end with a checksum and COMMIT");
        } else if (!matchesChecksum && !mayBeEdited) {
            throw new IOException("it has changed since it was written. If you have edited it, give --edited");
        }
    }

    /** The next statement, be it for a cluster only. Null in place of the last, which commits. */
    Script.@Nullable Entry next() throws IOException {
        Script.Entry entry = script.next();
        if (lastLine.strip().equals(Format.FOR_PSQL)) {
            entry = script.next();
        }
        return hasChecksum ? null : entry;
    }

    /** The rows of the COPY that was read last. */
    InputStream rows() {
        return lines.copyData();
    }

    private String follow(String line) {
        if (hasChecksum) {
            linesAfterChecksum += line.isBlank() ? 0 : 1;
        } else if (line.startsWith(Format.CHECKSUM)) {
            hasChecksum = true;
            matchesChecksum = line.strip().equals(Format.CHECKSUM + Long.toHexString(checksum.getValue()));
        }
        checksum.update(line.getBytes(UTF_8));
        lastLine = line.isBlank() ? lastLine : line;
        return line.startsWith(Format.IN_CLUSTER) ? line.substring(Format.IN_CLUSTER.length()) : line;
    }

    private static InputStream unpacked(InputStream input) throws IOException {
        InputStream buffered = new BufferedInputStream(input);
        buffered.mark(2);
        byte[] start = buffered.readNBytes(2);
        buffered.reset();
        return GzipCompressorInputStream.matches(start, start.length) ? new GZIPInputStream(buffered) : buffered;
    }
}
