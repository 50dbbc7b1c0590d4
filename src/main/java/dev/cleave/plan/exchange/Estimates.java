package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.model.Cluster;
import dev.cleave.plan.Plan;
import dev.cleave.plan.keys.Scan;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the nodes' own planners expect of some queries. One node is asked, and the others are taken to be like it. */
record Estimates(Map<Subject, Size> sizes) {
    static final Estimates NONE = new Estimates(Map.of());

    /** A query, and the nodes that would run it. */
    record Subject(String sql, List<String> nodes) {
        /** What would be shipped of a table. */
        static Subject needed(Extract extract) {
            String columns =
                    extract.fields().stream().map(extract.table::qualified).collect(joining(", "));
            return new Subject(
                    extract.sql(extract.isSet() && !columns.isEmpty() ? "DISTINCT " + columns : columns, List.of()),
                    extract.nodes);
        }

        static Subject whole(Extract extract) {
            return new Subject("SELECT FROM " + extract.source(), extract.nodes);
        }

        static Subject result(Result first, Layout layout) {
            List<Scan> scans = first.piece().scans();
            return new Subject(
                    first.sql(),
                    scans.isEmpty() || first.piece().tied()
                            ? List.of(Cluster.HOME)
                            : scans.get(0).nodes(layout.analysis.context.cluster(), layout.bindings));
        }
    }

    /** @param work in the units of PostgreSQL's planner */
    record Size(double rows, double width, double work) {
        /** Handling a row costs about as much as sending this many bytes. */
        private static final int ROW_BYTES = 24;

        double bytes() {
            return rows * (width + ROW_BYTES);
        }
    }

    static Plan ask(List<Subject> all, Function<Estimates, Plan> then) {
        List<Subject> subjects = all.stream().distinct().toList();
        if (subjects.isEmpty()) {
            return then.apply(NONE);
        }
        List<Plan.Task> tasks = subjects.stream()
                .map(subject -> new Plan.Task(subject.nodes().get(0), "EXPLAIN (FORMAT JSON) " + subject.sql()))
                .toList();
        return Plan.Evaluate.probe(new Plan.Scatter(tasks), rows -> then.apply(read(subjects, rows)));
    }

    Size of(Subject subject) {
        return requireNonNull(sizes.get(subject));
    }

    private static Estimates read(List<Subject> subjects, List<List<@Nullable String>> rows) {
        Map<Subject, Size> sizes = new HashMap<>();
        for (int i = 0; i < subjects.size(); i++) {
            String plan = requireNonNull(rows.get(i).get(0));
            int nodes = subjects.get(i).nodes().size();
            sizes.put(
                    subjects.get(i),
                    new Size(
                            nodes * figure(plan, "Plan Rows"),
                            figure(plan, "Plan Width"),
                            nodes * figure(plan, "Total Cost")));
        }
        return new Estimates(sizes);
    }

    /** That of the plan's top, which comes first. */
    private static double figure(String plan, String name) {
        Matcher found = Pattern.compile('"' + name + "\": ([\\d.]+)").matcher(plan);
        return found.find() ? Double.parseDouble(found.group(1)) : 0;
    }
}
