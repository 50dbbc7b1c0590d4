package dev.cleave.execute.rows;

/** Rows that have made ready for tasks which they may never start. */
public final class Forgoing extends Wrapping {
    private final Rows input;
    private final Runnable forgo;

    /** @param forgo runs when the rows are abandoned */
    public Forgoing(Rows input, Runnable forgo) {
        this.input = input;
        this.forgo = forgo;
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public void abandon(long since) {
        input.abandon(since);
        forgo.run();
    }
}
