package dev.cleave.execute.rows;

import org.jspecify.annotations.Nullable;

/** OFFSET and LIMIT. Once the limit is met, the nodes that are still at work are stopped. */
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
            abandon(System.nanoTime());
            return null;
        }
        toReturn--;
        return input.next();
    }

    @Override
    public void suspend() {
        if (toReturn == 0 && toSkip == 0) {
            abandon(System.nanoTime());
        }
        input.suspend();
    }

    @Override
    public void abandon(long since) {
        // The first input still has to tell the columns.
        input.columns();
        input.abandon(since);
    }
}
