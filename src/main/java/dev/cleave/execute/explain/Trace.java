package dev.cleave.execute.explain;

import dev.cleave.execute.rows.Command;
import dev.cleave.execute.rows.Rows;
import dev.cleave.execute.ship.Shipments;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import dev.cleave.wire.Encoding;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What happens while EXPLAIN ANALYZE runs a plan. */
public final class Trace implements Course {
    private record Run(Shipments shipped, Supplier<Figures> figures) {}

    private final String prefix;
    private final Encoding encoding;
    private final IdentityHashMap<Task, Run> runs = new IdentityHashMap<>();
    private final IdentityHashMap<Plan.Evaluate, Plan> sequels = new IdentityHashMap<>();
    private final IdentityHashMap<Plan.Chain, List<Task>> links = new IdentityHashMap<>();
    private @Nullable NodePlan last;

    /** @param prefix the client's EXPLAIN, with its options */
    public Trace(String prefix, Encoding encoding) {
        this.prefix = prefix;
        this.encoding = encoding;
    }

    public void started(Task task, Shipments shipped, Supplier<Figures> figures) {
        runs.put(task, new Run(shipped, figures));
    }

    public void followed(Plan.Evaluate evaluate, Plan next) {
        sequels.put(evaluate, next);
    }

    public void linked(Plan.Chain chain, Task task) {
        links.computeIfAbsent(chain, absent -> new ArrayList<>()).add(task);
    }

    /** A single task that yields the result runs under PostgreSQL's own EXPLAIN ANALYZE, and so sends no rows. */
    public Rows runLast(Task task, Function<Task, Rows> start) {
        if (!NodePlan.canExplain(task)) {
            return start.apply(task);
        }
        Task explained = new Task(task.node(), prefix + ' ' + task.sql());
        last = NodePlan.read(task, start.apply(explained), encoding);
        runs.put(task, Objects.requireNonNull(runs.remove(explained)));
        return new Command("EXPLAIN");
    }

    /** PostgreSQL's account of the last step, if that was a single task. */
    public @Nullable NodePlan last() {
        return last;
    }

    @Override
    public @Nullable Plan sequelOf(Plan.Evaluate evaluate, List<Plan> inputs) {
        return sequels.get(evaluate);
    }

    @Override
    public boolean isStep(Plan.Evaluate evaluate) {
        return !evaluate.harmless();
    }

    @Override
    public List<Task> linksOf(Plan.Chain chain) {
        return links.getOrDefault(chain, List.of());
    }

    public @Nullable Shipments shipmentsOf(Task task) {
        Run run = runs.get(task);
        return run == null ? null : run.shipped();
    }

    /** Null if the task never started. */
    @Nullable
    Figures figuresOf(Task task) {
        Run run = runs.get(task);
        Figures figures = run == null ? null : run.figures().get();
        return figures != null && isLast(task) ? new Figures(0, 0, figures.received(), 0, figures.nanos()) : figures;
    }

    boolean isLast(Task task) {
        return last != null && last.task().equals(task);
    }
}
