package dev.cleave.execute.explain;

/**
 * What one task did, or several side by side.
 *
 * @param rows that came from the node
 * @param bytes of those rows
 * @param received the bytes of shipped rows that went to the node
 * @param written the rows that it inserted, updated or deleted
 */
public record Figures(long rows, long bytes, long received, long written, long nanos) {
    static final Figures NONE = new Figures(0, 0, 0, 0, 0);

    Figures plus(Figures other) {
        return new Figures(
                rows + other.rows,
                bytes + other.bytes,
                received + other.received,
                written + other.written,
                nanos + other.nanos);
    }
}
