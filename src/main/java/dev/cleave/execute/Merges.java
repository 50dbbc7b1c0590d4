package dev.cleave.execute;

import dev.cleave.execute.rows.Command;
import dev.cleave.execute.rows.Forgoing;
import dev.cleave.execute.rows.Limited;
import dev.cleave.execute.rows.Listed;
import dev.cleave.execute.rows.Merged;
import dev.cleave.execute.rows.Rows;
import dev.cleave.execute.ship.Shipments;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import dev.cleave.plan.Visits;
import dev.cleave.wire.Formats;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Runs a {@link Plan.Merge}. All its tasks are bound together, even those that it may never get to. */
record Merges(Context context, Shape shape, Tasks tasks) {
    private static final int MOST_TRIAL_ROWS = 10_000;
    private static final int MOST_TRIAL_BYTES = 1 << 20;

    Rows open(Plan.Merge merge, Shipments shipped, Output output) {
        Output withKeys = withKeys(merge, shipped, output);
        tasks.loadOids(merge.tasks());
        tasks.bindTogether(Scan.of(merge.tasks(), shipped, withKeys), merge.visits() == null);
        return new Forgoing(
                new Merged(merge, task -> tasks.start(task, shipped, withKeys)), () -> tasks.forgo(merge.tasks()));
    }

    /**
     * The rows of a LIMIT over a merge, if the tasks that it visits first have them all: one, then two, four and so on.
     * That spares the other nodes the binding. Otherwise null, and nothing has happened.
     */
    @Nullable
    Rows tryFirstVisits(Plan.Limit limit, Shipments shipped, Output output) {
        if (!(limit.input() instanceof Plan.Merge merge)
                || merge.visits() == null
                || output.paged()
                || Math.max(limit.offset(), limit.count()) > MOST_TRIAL_ROWS
                || !tasks.mayRepeat()) {
            return null;
        }
        Output withKeys = withKeys(merge, shipped, output.underLimit());
        List<Task> all = merge.tasks();
        if (!tasks.needGate(Scan.of(all, shipped, withKeys))) {
            return null;
        }
        for (int count = endOfVisit(merge.visits(), 1);
                count < all.size();
                count = endOfVisit(merge.visits(), 2 * count)) {
            Rows rows = tryOn(all.subList(0, count), merge, limit, shipped, withKeys);
            if (rows != null) {
                return rows;
            }
        }
        return null;
    }

    private @Nullable Rows tryOn(
            List<Task> first, Plan.Merge merge, Plan.Limit limit, Shipments shipped, Output withKeys) {
        tasks.loadOids(first);
        tasks.bindOnTrial(Scan.of(first, shipped, withKeys), false);
        AtomicBoolean fellShort = new AtomicBoolean();
        Rows merged = new Merged(merge, task -> {
            fellShort.compareAndSet(false, !first.contains(task));
            return fellShort.get() ? new Command("SELECT 0") : tasks.start(task, shipped, withKeys);
        });
        Rows rows = new Limited(new Forgoing(merged, () -> tasks.forgo(first)), limit.offset(), limit.count());
        List<byte[]> kept = new ArrayList<>();
        long bytes = 0;
        for (byte[] row = rows.next(); row != null; row = rows.next()) {
            bytes += row.length;
            if (fellShort.get() || bytes > MOST_TRIAL_BYTES) {
                rows.abandon(System.nanoTime());
                return null;
            }
            kept.add(row);
        }
        return fellShort.get() ? null : new Listed(rows.columns(), kept.iterator(), "SELECT " + kept.size());
    }

    /** The least number of tasks, from this one up, that parts none which start together. */
    private static int endOfVisit(Visits visits, int least) {
        int count = least;
        while (count < visits.spans().size() && visits.startsWithPrevious(count)) {
            count++;
        }
        return count;
    }

    /** The sort keys come last, and in binary. */
    private Output withKeys(Plan.Merge merge, Shipments shipped, Output output) {
        return output.in(
                output.formats().equals(Formats.BINARY)
                        ? Formats.BINARY
                        : output.formats()
                                .thenBinary(
                                        widthOf(merge, shipped, output),
                                        merge.keys().size()));
    }

    /** The number of a merge's columns before its sort keys. */
    private int widthOf(Plan.Merge merge, Shipments shipped, Output output) {
        if (output.columns() >= 0) {
            return output.columns();
        }
        Task first = merge.tasks().get(0);
        Description description = context.describer()
                .describe(shape.epoch(), first.sql(), shipped.loadFor(first).types());
        return description.columns().size() - merge.keys().size();
    }
}
