package dev.cleave.execute.rows;

import dev.cleave.plan.Plan;
import dev.cleave.wire.RowDescription;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** The rows of a {@link Plan.Chain}. Each task is planned and started once the one before it has ended. */
public final class Chained implements Rows {
    private final Function<Plan.Task, Rows> start;
    private final Function<Plan.Evaluate, Plan> follow;
    private final IntConsumer hold;
    private final Queue<byte[]> held = new ArrayDeque<>();

    private Rows current;
    private @Nullable LongFunction<@Nullable Plan> rest;
    private long ofCurrent;
    private long total;

    /** @param hold is told the size of each row that is kept for a client which is not reading */
    public Chained(
            Plan.Chain chain, Function<Plan.Task, Rows> start, Function<Plan.Evaluate, Plan> follow, IntConsumer hold) {
        this.start = start;
        this.follow = follow;
        this.hold = hold;
        current = start.apply(chain.first());
        rest = chain.rest();
    }

    @Override
    public @Nullable RowDescription columns() {
        return current.columns();
    }

    @Override
    public byte @Nullable [] next() {
        return held.isEmpty() ? read() : held.remove();
    }

    @Override
    public String tag() {
        return Tags.withCount(current.tag(), total);
    }

    /** A task that started after the client's next statement would see what that wrote. */
    @Override
    public void suspend() {
        for (byte[] row = read(); row != null; row = read()) {
            hold.accept(row.length);
            held.add(row);
        }
    }

    private byte @Nullable [] read() {
        byte[] row = current.next();
        while (row == null && startNext()) {
            row = current.next();
        }
        if (row != null) {
            ofCurrent++;
            total++;
        }
        return row;
    }

    private boolean startNext() {
        Plan next = rest == null ? null : rest.apply(ofCurrent);
        while (next instanceof Plan.Evaluate evaluate) {
            next = follow.apply(evaluate);
        }
        rest = null;
        if (next instanceof Plan.Chain chain) {
            current = start.apply(chain.first());
            rest = chain.rest();
            ofCurrent = 0;
        }
        return rest != null;
    }
}
