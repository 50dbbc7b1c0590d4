package dev.cleave.execute.rows;

import org.jspecify.annotations.Nullable;

/** Rows of which the client may rely on no piece until a check has passed at its end. */
public final class Checked extends Wrapping {
    private final Rows input;
    private final Runnable check;

    public Checked(Rows input, Runnable check) {
        this.input = input;
        this.check = check;
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public byte @Nullable [] next() {
        byte[] row = input.next();
        if (row == null) {
            check.run();
        }
        return row;
    }

    @Override
    public void suspend() {
        input.suspend();
        check.run();
    }
}
