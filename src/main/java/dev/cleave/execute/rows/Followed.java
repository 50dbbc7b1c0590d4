package dev.cleave.execute.rows;

import org.jspecify.annotations.Nullable;

/** Rows after which something must be done, before the client can run anything else. */
public final class Followed extends Wrapping {
    private final Rows input;
    private final Runnable action;
    private boolean done;

    public Followed(Rows input, Runnable action) {
        this.input = input;
        this.action = action;
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public byte @Nullable [] next() {
        byte[] row = input.next();
        if (row == null) {
            act();
        }
        return row;
    }

    /** By now a statement that writes has run to its end on each node. */
    @Override
    public void suspend() {
        input.suspend();
        act();
    }

    private void act() {
        if (!done) {
            done = true;
            action.run();
        }
    }
}
