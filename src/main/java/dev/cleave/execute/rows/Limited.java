package dev.cleave.execute.rows;

import org.jspecify.annotations.Nullable;

/** OFFSET and LIMIT. Each node has had the limit too, so few rows are left over. */
public final class Limited extends Wrapping {
    private final Rows input;
    private long toSkip;
    private long toReturn;

    public Limited(Rows input, long offset, long count) {
        this.input = input;
        toSkip = offset;
        toReturn = count;
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public byte @Nullable [] next() {
        while (toSkip > 0) {
            toSkip = input.next() == null ? 0 : toSkip - 1;
        }
        if (toReturn == 0) {
            input.drain();
            return null;
        }
        toReturn--;
        return input.next();
    }

    @Override
    public void suspend() {
        if (toReturn == 0 && toSkip == 0) {
            input.drain();
        }
        input.suspend();
    }
}
