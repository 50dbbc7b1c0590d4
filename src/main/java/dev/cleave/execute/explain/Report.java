package dev.cleave.execute.explain;

import dev.cleave.plan.Plan.Task;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Cleave's part of the output of EXPLAIN, as lines of text or as a tree of properties.
 *
 * @param statement the client's text, which a task that runs it unchanged does not repeat
 * @param open whether steps that are not known yet could use any node
 * @param trace null without ANALYZE
 */
public record Report(
        String statement,
        List<Step> steps,
        int allNodes,
        boolean open,
        boolean verbose,
        @Nullable Trace trace) {
    private static final int LONGEST_SQL = 400;

    public List<String> lines() {
        List<String> lines = new ArrayList<>();
        lines.add("Cleave: " + usedNodes() + " of " + allNodes + " nodes");
        steps.forEach(step -> add(step, "  ", lines));
        Map<String, Figures> byNode = byNode(Step.tasksOf(steps));
        if (ranTasks().size() > 1) {
            Figures all = sum(byNode);
            lines.add("  Shipped: %d rows and %d bytes from the nodes, %d bytes to them"
                    .formatted(all.rows(), all.bytes(), all.received()));
            Map.Entry<String, Figures> slowest = slowest(byNode);
            lines.add("  Slowest node: " + slowest.getKey() + ", " + time(slowest.getValue()));
        }
        return lines;
    }

    /** Its values are strings, numbers, and lists of strings or of such maps. */
    public Map<String, Object> properties() {
        Map<String, Object> properties = new LinkedHashMap<>();
        properties.put("Nodes Used", usedNodes());
        properties.put("Nodes Total", allNodes);
        properties.put("Steps", steps.stream().map(this::properties).toList());
        Map<String, Figures> byNode = byNode(Step.tasksOf(steps));
        if (!byNode.isEmpty()) {
            put(sum(byNode), properties);
            properties.put("Slowest Node", slowest(byNode).getKey());
        }
        return properties;
    }

    /** The tasks that ANALYZE ran, the slowest first. */
    public List<Task> ranTasks() {
        return Step.tasksOf(steps).stream()
                .filter(task -> figuresOf(task) != null)
                .sorted(Comparator.comparingLong(
                        task -> -Objects.requireNonNull(figuresOf(task)).nanos()))
                .toList();
    }

    private int usedNodes() {
        return open
                ? allNodes
                : (int) Stream.concat(
                                Step.consultedBy(steps),
                                Step.nodesOf(trace == null ? Step.tasksOf(steps) : ranTasks()).stream())
                        .distinct()
                        .count();
    }

    private void add(Step step, String indent, List<String> lines) {
        if (step.tasks().isEmpty()) {
            lines.add(indent
                    + step.title()
                    + (step.consulted().isEmpty() ? "" : " on " + String.join(", ", step.consulted())));
            step.within().forEach(inner -> add(inner, indent + "  ", lines));
            return;
        }
        List<String> nodes = Step.nodesOf(step.tasks());
        Map<String, Figures> byNode = byNode(step.tasks());
        boolean sendsRows = trace != null && !trace.isLast(step.tasks().get(0));
        String line = indent + step.title() + " on " + String.join(", ", nodes);
        if (trace != null && byNode.isEmpty()) {
            line += "  (never executed)";
        } else if (trace != null) {
            Map.Entry<String, Figures> slowest = slowest(byNode);
            line += "  (" + amounts(sum(byNode), sendsRows) + "time=" + time(slowest.getValue())
                    + (nodes.size() > 1 ? " slowest=" + slowest.getKey() : "") + ")";
        }
        lines.add(line);
        String sql = step.tasks().get(0).sql();
        if (!sql.strip().equals(statement)) {
            lines.add(indent + "  SQL: " + brief(sql));
        }
        if (trace != null && nodes.size() > 1) {
            for (String node : nodes) {
                Figures own = byNode.get(node);
                lines.add(indent + "  " + node + ": "
                        + (own == null ? "never executed" : amounts(own, true) + "time=" + time(own)));
            }
        }
    }

    private Map<String, Object> properties(Step step) {
        Map<String, Object> properties = new LinkedHashMap<>();
        properties.put("Step", step.title());
        if (!step.consulted().isEmpty()) {
            properties.put("Nodes", step.consulted());
        } else if (!step.tasks().isEmpty()) {
            properties.put("Nodes", Step.nodesOf(step.tasks()));
            properties.put(
                    "SQL",
                    verbose
                            ? step.tasks().get(0).sql()
                            : brief(step.tasks().get(0).sql()));
        }
        Map<String, Figures> byNode = byNode(step.tasks());
        if (!byNode.isEmpty()) {
            put(sum(byNode), properties);
            properties.put("Slowest Node", slowest(byNode).getKey());
            properties.put(
                    "Tasks", byNode.entrySet().stream().map(Report::properties).toList());
        }
        if (!step.within().isEmpty()) {
            properties.put("Steps", step.within().stream().map(this::properties).toList());
        }
        return properties;
    }

    private static Map<String, Object> properties(Map.Entry<String, Figures> node) {
        Map<String, Object> properties = new LinkedHashMap<>(Map.of("Node", node.getKey()));
        put(node.getValue(), properties);
        properties.put("Time", Math.round(node.getValue().nanos() / 1e3) / 1e3);
        return properties;
    }

    private static void put(Figures figures, Map<String, Object> properties) {
        properties.put("Rows", figures.rows());
        properties.put("Bytes", figures.bytes());
        properties.put("Bytes Received", figures.received());
        properties.put("Rows Written", figures.written());
    }

    private String brief(String sql) {
        String line = sql.strip().replaceAll("\\s+", " ");
        if (verbose) {
            return line;
        }
        line = line.replace("pg_catalog.", "");
        return line.codePointCount(0, line.length()) > LONGEST_SQL
                ? line.substring(0, line.offsetByCodePoints(0, LONGEST_SQL)) + " ..."
                : line;
    }

    private @Nullable Figures figuresOf(Task task) {
        return trace == null ? null : trace.figuresOf(task);
    }

    private Map<String, Figures> byNode(List<Task> tasks) {
        Map<String, Figures> byNode = new LinkedHashMap<>();
        for (Task task : tasks) {
            Figures figures = figuresOf(task);
            if (figures != null) {
                byNode.merge(task.node(), figures, Figures::plus);
            }
        }
        return byNode;
    }

    private static Figures sum(Map<String, Figures> byNode) {
        return byNode.values().stream().reduce(Figures.NONE, Figures::plus);
    }

    private static Map.Entry<String, Figures> slowest(Map<String, Figures> byNode) {
        return byNode.entrySet().stream()
                .max(Comparator.comparingLong(node -> node.getValue().nanos()))
                .orElseThrow();
    }

    private static String amounts(Figures figures, boolean sendsRows) {
        return (figures.received() > 0 ? "received=" + figures.received() + " " : "")
                + (figures.written() > 0 ? "written=" + figures.written() + " " : "")
                + (sendsRows ? "rows=" + figures.rows() + " bytes=" + figures.bytes() + " " : "");
    }

    private static String time(Figures figures) {
        return String.format(Locale.ROOT, "%.3f ms", figures.nanos() / 1e6);
    }
}
