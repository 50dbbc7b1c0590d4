package dev.cleave.execute;

import dev.cleave.execute.explain.Course;
import dev.cleave.execute.explain.Outline;
import dev.cleave.execute.explain.Step;
import dev.cleave.execute.ship.Shipment;
import dev.cleave.execute.ship.Shipments;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import dev.cleave.transaction.Use;
import dev.cleave.wire.RowDescription;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Follows a plan as far as it can without changing or locking anything, and without shipping a row. */
final class Preview implements Course {
    private final Context context;
    private final Shape shape;
    private final PlanRun probes;
    private final Shipments nothingShipped;
    private final IdentityHashMap<Plan.Evaluate, Plan> sequels = new IdentityHashMap<>();

    Preview(Context context, Shape shape, Portal portal) {
        this.context = context;
        this.shape = shape;
        probes = new PlanRun(context, shape, portal, Use.READ);
        nothingShipped = new Shipments(shape.parameterTypes(), portal.values);
    }

    @Override
    public @Nullable Plan sequelOf(Plan.Evaluate evaluate, List<Plan> inputs) {
        if (evaluate.harmless() && !sequels.containsKey(evaluate)) {
            boolean alone = tasksOf(evaluate.values(), inputs).stream().allMatch(nothingShipped::suffice);
            Shipments shipped = alone
                    ? nothingShipped
                    : evaluate.values() instanceof Plan.Hollow ? withoutRows(inputs, nothingShipped) : null;
            if (shipped != null) {
                sequels.put(evaluate, probes.follow(evaluate, shipped));
            }
        }
        return sequels.get(evaluate);
    }

    @Override
    public boolean isStep(Plan.Evaluate evaluate) {
        return false;
    }

    @Override
    public List<Task> linksOf(Plan.Chain chain) {
        return List.of();
    }

    private List<Task> tasksOf(Plan plan, List<Plan> inputs) {
        return Step.tasksOf(new Outline(this).steps(plan, inputs));
    }

    /** Empty shipments of the types that the inputs would give; null if one of them is not known. */
    private @Nullable Shipments withoutRows(List<Plan> inputs, Shipments outer) {
        Shipments shipped = outer;
        for (Plan input : inputs) {
            RowDescription columns = columnsOf(input, shipped);
            if (columns == null) {
                return null;
            }
            Shipment shipment =
                    Shipment.of(input, context.spool(), shape.epoch().cluster());
            shipment.seal(columns);
            shipped = shipped.and(List.of(shipment));
        }
        return shipped;
    }

    private @Nullable RowDescription columnsOf(Plan plan, Shipments shipped) {
        if (plan instanceof Plan.Deal deal) {
            return columnsOf(deal.rows(), shipped);
        } else if (plan instanceof Plan.Limit limit) {
            return columnsOf(limit.input(), shipped);
        } else if (plan instanceof Plan.Finish finish) {
            Shipments more = withoutRows(finish.inputs(), shipped);
            return more == null ? null : columnsOf(finish.last(), more);
        } else if (plan instanceof Plan.Evaluate evaluate) {
            Plan next = sequels.get(evaluate);
            return next == null ? null : columnsOf(next, shipped);
        } else if (plan instanceof Plan.Merge merge) {
            List<RowDescription.Column> all = describe(merge.tasks().get(0), shipped);
            return new RowDescription(all.subList(0, all.size() - merge.keys().size()));
        } else if (plan instanceof Plan.Scatter scatter) {
            return columnsOf(scatter.tasks().get(0), shipped);
        }
        return plan instanceof Task task ? new RowDescription(describe(task, shipped)) : null;
    }

    private List<RowDescription.Column> describe(Task task, Shipments shipped) {
        return context.describer()
                .describe(shape.epoch(), task.sql(), shipped.loadFor(task).types())
                .columns();
    }
}
