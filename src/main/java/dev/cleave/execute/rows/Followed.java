package dev.cleave.execute.rows;

import org.jspecify.annotations.Nullable;

/** Rows after which something must be done, before the client can run anything else. */
public final class Followed extends Wrapping {
    private final Rows input;
    private final Runnable action;
    private final boolean repeats;
    private boolean done;

    /** The action runs once, after the first piece. */
    public Followed(Rows input, Runnable action) {
        this(input, action, false);
    }

    private Followed(Rows input, Runnable action, boolean repeats) {
        this.input = input;
        this.action = action;
        this.repeats = repeats;
    }

    /** The client may rely on no piece until the check has passed at its end. */
    public static Followed afterEachPiece(Rows input, Runnable check) {
        return new Followed(input, check, true);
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
        if (repeats || !done) {
            done = true;
            action.run();
        }
    }
}
