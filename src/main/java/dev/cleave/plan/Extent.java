package dev.cleave.plan;

/**
 * The scans and references inside one part of a statement, such as a side of a join. They are numbered as they are
 * bound, so a part is an interval of those numbers.
 */
record Extent(int start, int end) {
    static final Extent ALL = new Extent(0, Integer.MAX_VALUE);

    boolean contains(int position) {
        return start <= position && position < end;
    }
}
