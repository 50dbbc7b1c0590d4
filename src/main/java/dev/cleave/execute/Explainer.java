package dev.cleave.execute;

import dev.cleave.execute.explain.Course;
import dev.cleave.execute.explain.Documents;
import dev.cleave.execute.explain.NodePlan;
import dev.cleave.execute.explain.Outline;
import dev.cleave.execute.explain.Report;
import dev.cleave.execute.explain.Step;
import dev.cleave.execute.explain.Trace;
import dev.cleave.execute.rows.Listed;
import dev.cleave.execute.rows.Rows;
import dev.cleave.execute.ship.Shipments;
import dev.cleave.model.Cluster;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.transaction.Use;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Encoding;
import dev.cleave.wire.Formats;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One EXPLAIN: Cleave's steps, and then PostgreSQL's plan for the tasks that tell the most. */
final class Explainer {
    private final Context context;
    private final RoutedStatements routed;
    private final Statement.Explain explain;
    private final Formats results;
    private final Encoding encoding;
    private final Shape shape;
    private final Portal inner;
    private final Shipments nothingShipped;
    private final @Nullable Lookup lookup;

    /** @param portal of the statement that is explained */
    Explainer(Context context, RoutedStatements routed, Statement.Explain explain, Portal portal) {
        this.context = context;
        this.routed = routed;
        this.explain = explain;
        results = portal.results;
        encoding = context.client().encoding();
        shape = routed.settle(portal, explain.analyze());
        inner = new Portal(portal.prepared, portal.values, Formats.TEXT, portal.transaction);
        nothingShipped = new Shipments(shape.parameterTypes(), portal.values);
        lookup = routed.lookUp(shape, inner);
    }

    Rows open() {
        Plan plan = routed.plan(shape, inner, lookup);
        return explain.analyze() ? analyze(routed.limited(shape, plan)) : describe(plan);
    }

    private Rows describe(Plan plan) {
        Report report = report(new Preview(context, shape, inner), plan, null);
        Task first = Step.tasksOf(report.steps()).stream()
                .filter(task -> nothingShipped.suffice(task) && NodePlan.canExplain(task))
                .findFirst()
                .orElseGet(this::asWritten);
        return output(report, List.of(new Section("first", planOf(first, nothingShipped))));
    }

    private Rows analyze(Plan plan) {
        Trace trace = new Trace(explain.prefix(), encoding);
        inner.trace = trace;
        routed.run(shape, inner, plan, lookup).drain();
        inner.trace = null;
        Report report = report(trace, plan, trace);
        NodePlan last = trace.last();
        Task slowest = report.ranTasks().stream()
                .filter(Explainer::isQuery)
                .findFirst()
                .orElseGet(() -> last == null ? asWritten() : last.task());
        List<Section> sections = new ArrayList<>();
        if (last == null || (explain.isText() && !last.task().equals(slowest))) {
            Shipments shipped = Objects.requireNonNullElse(trace.shipmentsOf(slowest), nothingShipped);
            sections.add(new Section("slowest", planOf(slowest, shipped)));
        }
        if (last != null) {
            sections.add(new Section("last", last));
        }
        return output(report, sections);
    }

    /** Whether the task can be planned again after it has run, which one that creates a table cannot. */
    private static boolean isQuery(Task task) {
        return Statements.parse(task.sql(), true).stream().allMatch(Statement.Dml.class::isInstance);
    }

    private Task asWritten() {
        return new Task(Cluster.HOME, shape.text());
    }

    private Report report(Course course, Plan plan, @Nullable Trace trace) {
        Outline outline = new Outline(course);
        List<Step> steps = new ArrayList<>(lookup == null ? List.of() : outline.steps(lookup.consult()));
        steps.addAll(outline.steps(plan));
        int allNodes = shape.epoch().cluster().nodes().size();
        return new Report(shape.statement().text(), steps, allNodes, outline.isOpen(), explain.verbose(), trace);
    }

    private NodePlan planOf(Task task, Shipments shipped) {
        Task explained = new Task(task.node(), explain.prefixWithoutRunning() + ' ' + task.sql());
        Rows answer = new Tasks(context, shape, inner, Use.CONTROL).start(explained, shipped, Output.TEXT);
        return NodePlan.read(task, answer, encoding);
    }

    private Rows output(Report report, List<Section> sections) {
        NodePlan first = sections.get(0).plan();
        List<String> rows = new ArrayList<>();
        if (explain.isText()) {
            rows.addAll(report.lines());
            for (Section section : sections) {
                if (Step.tasksOf(report.steps()).size() > 1) {
                    rows.add("Plan of the %s task, on %s:"
                            .formatted(section.which(), section.plan().task().node()));
                }
                rows.addAll(section.plan().rows());
            }
        } else {
            first.rows()
                    .forEach(document -> rows.add(Documents.extend(document, explain.format(), report.properties())));
        }
        // Text, JSON and XML are the same bytes in binary.
        return new Listed(
                first.columns().in(results),
                rows.stream()
                        .map(row -> DataRow.of(encoding.encodeLoosely(row)))
                        .iterator(),
                "EXPLAIN");
    }

    private record Section(String which, NodePlan plan) {}
}
