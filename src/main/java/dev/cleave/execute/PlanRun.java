package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.execute.rows.Concatenated;
import dev.cleave.execute.rows.Limited;
import dev.cleave.execute.rows.Merged;
import dev.cleave.execute.rows.Postponed;
import dev.cleave.execute.rows.Rows;
import dev.cleave.model.Cluster;
import dev.cleave.node.NodeConnection;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import dev.cleave.transaction.Transaction;
import dev.cleave.transaction.Use;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Formats;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One execution of one plan: turns its steps into statements on nodes and operators over their rows. */
final class PlanRun {
    /** Where rows go: to the client, or into a later step. */
    private record Output(Formats formats, int columns, boolean paged) {
        static final Output BINARY = new Output(Formats.BINARY, 0, false);
        static final Output TEXT = new Output(Formats.TEXT, 0, false);
    }

    private final Context context;
    private final Shape shape;
    private final Portal portal;
    private final int[] types;
    private final Use use;
    private final List<String> visited = new ArrayList<>();

    PlanRun(Context context, Shape shape, Portal portal, Use use) {
        this.context = context;
        this.shape = shape;
        this.portal = portal;
        this.use = use;
        types = shape.parameterTypes();
    }

    /** The nodes that it has used so far, in order. */
    List<String> visited() {
        return visited;
    }

    Rows open(Plan plan) {
        Description description = shape.description();
        int columns = description == null ? 0 : description.columns().size();
        return open(plan, Shipments.NONE, new Output(portal.results, columns, portal.paged));
    }

    /** Runs the plan's leading evaluations, and returns what is then left to do. */
    Plan evaluate(Plan plan) {
        return evaluate(plan, Shipments.NONE);
    }

    private Plan evaluate(Plan plan, Shipments shipped) {
        Plan rest = plan;
        while (rest instanceof Plan.Evaluate evaluate) {
            rest = evaluate.then()
                    .apply(
                            evaluate.values() instanceof Plan.Ask ask
                                    ? new Asking(context, shape, portal).answers(ask, this::texts)
                                    : texts(open(evaluate.values(), shipped, Output.TEXT)));
        }
        return rest;
    }

    private List<List<@Nullable String>> texts(Rows rows) {
        List<List<@Nullable String>> values = new ArrayList<>();
        try (Gathering gathering = new Gathering(context.services().gatherBudget())) {
            gathering.read(
                    rows, row -> values.add(DataRow.texts(row, context.client().encoding())));
        }
        return values;
    }

    private Rows open(Plan plan, Shipments shipped, Output output) {
        if (plan instanceof Task task) {
            return start(task, shipped, output);
        } else if (plan instanceof Plan.Scatter scatter) {
            return new Concatenated(
                    output.paged() ? startAll(scatter.tasks(), shipped, output) : stream(scatter, shipped, output),
                    List.of());
        } else if (plan instanceof Plan.Interleave interleave) {
            return new Concatenated(startAll(interleave.tasks(), shipped, output), interleave.taskOfRow());
        } else if (plan instanceof Plan.Merge merge) {
            Formats formats = output.equals(Output.BINARY)
                    ? Formats.BINARY
                    : output.formats()
                            .thenBinary(
                                    widthOf(merge, shipped, output),
                                    merge.keys().size());
            Output withKeys = new Output(formats, 0, output.paged());
            loadOids(merge.tasks());
            return new Merged(merge, task -> start(task, shipped, withKeys));
        } else if (plan instanceof Plan.Limit limit) {
            return new Limited(open(limit.input(), shipped, output), limit.offset(), limit.count());
        } else if (plan instanceof Plan.Finish finish) {
            return finish(finish, shipped, output);
        }
        return open(evaluate((Plan.Evaluate) plan, shipped), shipped, output);
    }

    /** Starts reads at once. A write, or a second task for a node, waits until the rows before it have been read. */
    private List<Rows> stream(Plan.Scatter scatter, Shipments shipped, Output output) {
        loadOids(scatter.tasks());
        Set<String> busy = new HashSet<>();
        List<Rows> parts = new ArrayList<>();
        for (Task task : scatter.tasks()) {
            Rows rows = new Postponed(() -> start(task, shipped, output));
            parts.add(use == Use.READ && busy.add(task.node()) ? start(task, shipped, output) : rows);
        }
        return parts;
    }

    /** Starts each task when the one before has left its rows, or its first page of them, in the router. */
    private List<Rows> startAll(List<Task> tasks, Shipments shipped, Output output) {
        List<Rows> parts = new ArrayList<>();
        for (Task task : tasks) {
            Rows rows = start(task, shipped, output);
            rows.suspend();
            parts.add(rows);
        }
        return parts;
    }

    private Rows finish(Plan.Finish finish, Shipments outer, Output output) {
        Gathering gathering = new Gathering(context.services().gatherBudget());
        try {
            Shipments shipped = outer;
            for (Plan input : finish.inputs()) {
                Plan.Deal deal = input instanceof Plan.Deal dealt ? dealt : null;
                Rows rows = open(deal == null ? input : deal.rows(), shipped, Output.BINARY);
                shipped = shipped.and(Shipment.of(
                        rows,
                        deal == null ? null : deal.keyspace(),
                        shape.epoch().cluster().schema(),
                        gathering));
            }
            return open(finish.last(), shipped, output);
        } finally {
            gathering.close();
        }
    }

    /** Before any of the tasks starts, since it may need their connections. */
    private void loadOids(List<Task> tasks) {
        tasks.forEach(task -> context.view().oids(shape.epoch(), task.node()));
    }

    /** The number of a merge's columns before its sort keys. */
    private int widthOf(Plan.Merge merge, Shipments shipped, Output output) {
        if (!output.equals(Output.TEXT)) {
            return output.columns();
        }
        Description first =
                context.describer().describe(shape.epoch(), merge.tasks().get(0).sql(), shipped.typesAfter(types));
        return first.columns().size() - merge.keys().size();
    }

    private Rows start(Task task, Shipments shipped, Output output) {
        context.session().connections().checkCancel();
        OidMap oids = context.view().oids(shape.epoch(), task.node());
        NodeConnection connection = context.transaction().join(task.node(), use);
        visited.add(task.node());
        if (use == Use.BLIND_WRITE && !task.node().equals(Cluster.HOME)) {
            // DDL gives the same notices on every node.
            connection.serve(connection.encoding(), notice -> {});
        }
        NodeRows.Paging paging = output.paged()
                ? new NodeRows.Paging(context.cursors().newPortalName(), portal::pageSize)
                : NodeRows.Paging.NONE;
        return new NodeRows(connection, oids, paging, error -> explain(error, task, connection))
                .start(
                        task.sql(),
                        shipped.typesAfter(types),
                        portal.values.thenBinary(shipped.arraysFor(task, portal.values.count())),
                        output.formats());
    }

    private SqlError explain(SqlError error, Task task, NodeConnection connection) {
        if (use != Use.READ
                && use != Use.CONTROL
                && !connection.isOpen()
                && context.transaction().isAutocommit()) {
            return Transaction.unknownOutcome(task.node(), error);
        }
        // A position in rewritten text would mislead.
        return task.sql().equals(shape.text())
                        || task.sql().equals(shape.statement().text())
                ? error
                : error.with(SqlError.POSITION, null);
    }
}
