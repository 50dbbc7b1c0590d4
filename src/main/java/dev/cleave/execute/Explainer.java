package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.execute.rows.Prefixed;
import dev.cleave.execute.rows.Rows;
import dev.cleave.model.Cluster;
import dev.cleave.plan.Effects;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import dev.cleave.sql.Statement;
import dev.cleave.transaction.Use;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Formats;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** EXPLAIN: Cleave's steps, and then PostgreSQL's plan for the first task. Other formats than text show only that. */
final class Explainer {
    private final Context context;
    private final RoutedStatements routed;

    Explainer(Context context, RoutedStatements routed) {
        this.context = context;
        this.routed = routed;
    }

    /** @param portal of the statement that is explained */
    Rows open(Statement.Explain explain, Portal portal) {
        Shape shape = routed.settle(portal);
        Portal forPlanning = new Portal(portal.prepared, portal.values, Formats.TEXT, portal.transaction);
        Effects effects = shape.routing().effects();
        Plan plan = routed.plan(shape, forPlanning);
        if (explain.analyze() || effects.drawnSequences().isEmpty()) {
            plan = new PlanRun(context, shape, forPlanning, RoutedStatements.useOf(shape)).evaluate(plan);
        }
        if (explain.analyze() && !(plan instanceof Task)) {
            throw SqlError.refusal(
                    "EXPLAIN ANALYZE of a statement that runs in several tasks is not supported",
                    "Leave out ANALYZE, or name one key.");
        }
        Outline outline = new Outline(shape);
        outline.add(plan, "  ");
        Task first = outline.tasks.get(0);
        Task explained = new Task(first.node(), explain.prefix() + ' ' + first.sql());
        Rows rows = explain.analyze()
                ? routed.run(shape, portal, explained)
                : new PlanRun(context, shape, portal, Use.CONTROL).open(explained);
        if (!explain.textFormat()) {
            return rows;
        }
        return new Prefixed(
                outline.lines().stream()
                        .map(line -> DataRow.of(context.client().encoding().encodeLoosely(line)))
                        .toList(),
                rows);
    }

    /** A plan in words. */
    private static final class Outline {
        private static final int LONGEST_SQL = 400;

        private final Shape shape;
        private final List<Task> tasks = new ArrayList<>();
        private final Set<String> nodes = new LinkedHashSet<>();
        private final List<String> steps = new ArrayList<>();

        Outline(Shape shape) {
            this.shape = shape;
        }

        List<String> lines() {
            List<String> lines = new ArrayList<>(steps);
            int all = shape.epoch().cluster().nodes().size();
            lines.add(0, "Cleave: " + nodes.size() + " of " + all + " nodes");
            if (tasks.size() > 1) {
                lines.add("Plan of the first task, on " + tasks.get(0).node() + ":");
            }
            return lines;
        }

        void add(Plan plan, String indent) {
            if (plan instanceof Task task) {
                step(indent + (tasks.isEmpty() ? "Run" : "Finish"), List.of(task));
            } else if (plan instanceof Plan.Scatter scatter) {
                step(indent + "Scatter", scatter.tasks());
            } else if (plan instanceof Plan.Interleave interleave) {
                step(indent + "Split the rows", interleave.tasks());
            } else if (plan instanceof Plan.Merge merge) {
                step(
                        indent
                                + (merge.visits() == null
                                        ? "Merge sorted rows"
                                        : "Visit in key order until the limit is reached,"),
                        merge.tasks());
            } else if (plan instanceof Plan.Limit limit) {
                String count = limit.count() == Long.MAX_VALUE ? "all" : Long.toString(limit.count());
                steps.add(indent + "Limit " + count + " offset " + limit.offset());
                add(limit.input(), indent + "  ");
            } else if (plan instanceof Plan.Finish finish) {
                steps.add(indent + "Gather");
                finish.inputs().forEach(input -> add(input, indent + "  "));
                add(finish.last(), indent);
            } else if (plan instanceof Plan.Deal deal) {
                steps.add(indent + "Repartition by keyspace " + deal.keyspace().name());
                add(deal.rows(), indent + "  ");
            } else if (plan instanceof Plan.Ask ask) {
                step(indent + "Ask", List.of(new Task(Cluster.HOME, ask.sql())));
            } else if (plan instanceof Plan.Evaluate evaluate) {
                steps.add(indent + "Compute the keys, and go on wherever they lie");
                add(evaluate.values(), indent + "  ");
                nodes.addAll(shape.epoch().cluster().nodes());
            }
        }

        private void step(String what, List<Task> parts) {
            tasks.addAll(parts);
            parts.forEach(task -> nodes.add(task.node()));
            String where = parts.stream().map(Task::node).distinct().collect(Collectors.joining(", "));
            String sql = parts.get(0).sql().strip().replaceAll("\\s+", " ");
            boolean rewritten = !parts.get(0).sql().contains(shape.statement().text());
            String shown = sql.length() > LONGEST_SQL ? sql.substring(0, LONGEST_SQL) + " ..." : sql;
            steps.add(what + " on " + where + (rewritten ? ": " + shown : ""));
        }
    }
}
