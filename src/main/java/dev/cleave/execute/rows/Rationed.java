package dev.cleave.execute.rows;

import java.util.function.Function;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** Rows of which a node is asked for no more than are still wanted, since it locks each one that it sends. */
public final class Rationed extends Wrapping {
    private final Rows input;
    private long wanted;

    /** @param open is given how many to ask for next */
    public Rationed(long wanted, Function<IntSupplier, Rows> open) {
        this.wanted = wanted;
        input = open.apply(() -> (int) Math.max(1, Math.min(this.wanted, Integer.MAX_VALUE)));
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public byte @Nullable [] next() {
        byte[] row = input.next();
        wanted--;
        return row;
    }

    @Override
    public void abandon(long since) {
        input.abandon(since);
    }
}
