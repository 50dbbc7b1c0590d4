package dev.cleave.execute;

import dev.cleave.plan.Plan;
import dev.cleave.transaction.Replan;
import java.util.HashSet;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decides on each {@link Plan.Again} of one execution. */
final class Restarts {
    /** Each takes another transaction that commits a change to a row on the way, or a row that a policy does not let lock. */
    private static final int MOST = 1_000;

    /** After so many, an attempt goes on past its doubts, and one more start settles them all. */
    private static final int MOST_AT_ONCE = 8;

    /** Leaves the steps that are under way. No node is at work then. */
    static final class Restart extends RuntimeException {
        private static final long serialVersionUID = 1;

        final transient Supplier<Plan> planner;

        private Restart(Supplier<Plan> planner) {
            super(null, null, false, false);
            this.planner = planner;
        }
    }

    private final Set<Object> settled = new HashSet<>();
    private @Nullable Supplier<Plan> planner;
    private int count;

    void allow(Supplier<Plan> planner) {
        this.planner = planner;
    }

    /**
     * Returns if the statement is to go on.
     *
     * @param traces whether running the steps so far once more could show
     */
    void consider(Plan.Again again, BooleanSupplier traces) {
        if ((again.canWait() && count >= MOST_AT_ONCE) || !settled.addAll(again.doubts())) {
            return;
        }
        if (planner == null || ++count > MOST || traces.getAsBoolean()) {
            throw Replan.because(
                    "a row that this statement would lock has changed between its steps", "Run the transaction again.");
        }
        throw new Restart(planner);
    }
}
