package dev.cleave.execute.rows;

import org.jspecify.annotations.Nullable;

/** Rows whose first has been waited for. */
public final class Peeked extends Wrapping {
    private final Rows input;
    private final boolean ended;
    private byte @Nullable [] first;

    public Peeked(Rows input) {
        this.input = input;
        first = input.next();
        ended = first == null;
    }

    /** Whether the statement has neither returned nor changed a row. */
    public boolean countsNone() {
        return ended && Tags.countOf(input.tag()) == 0;
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public byte @Nullable [] next() {
        byte[] row = first != null || ended ? first : input.next();
        first = null;
        return row;
    }
}
