package dev.cleave.execute.copy;

/**
 * One row of the client's data, or its header.
 *
 * @param bytes with the line ending
 * @param length without it
 * @param line the number that PostgreSQL gives it in an error: that of its last line
 * @param lines how many lines it counts for
 * @param linesIfFirst the same when it opens a COPY, for PostgreSQL does not yet know then how lines end
 */
record Row(boolean header, byte[] bytes, int length, long line, int lines, int linesIfFirst) {
    /** A copy with other bytes in place of those from {@code start} up to {@code end}. */
    Row replace(int start, int end, byte[] replacement) {
        int growth = replacement.length - (end - start);
        byte[] changed = new byte[bytes.length + growth];
        System.arraycopy(bytes, 0, changed, 0, start);
        System.arraycopy(replacement, 0, changed, start, replacement.length);
        System.arraycopy(bytes, end, changed, start + replacement.length, bytes.length - end);
        return new Row(header, changed, length + growth, line, lines, linesIfFirst);
    }
}
