package dev.cleave.plan.bind;

/**
 * The scans and references inside one part of a statement, such as a side of a join. They are numbered as they are
 * bound, so a part is an interval of those numbers.
 */
public record Extent(int start, int end) {
    public static final Extent ALL = new Extent(0, Integer.MAX_VALUE);

    public boolean contains(int position) {
        return start <= position && position < end;
    }
}
