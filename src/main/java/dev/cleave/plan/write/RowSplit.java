package dev.cleave.plan.write;

import static java.util.Objects.requireNonNull;

import dev.cleave.model.Cluster;
import dev.cleave.partition.KeyValue;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Destination;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Insertion;
import dev.cleave.plan.keys.KeyReader;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.keys.Sharding;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Span;
import dev.cleave.sql.Splice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Sends each row of an INSERT's VALUES list to the node that owns its key. */
final class RowSplit {
    private RowSplit() {}

    /** Null unless the router can read every key, and any node can compute the other values. */
    static @Nullable Plan byOwnKeys(Analysis analysis, Insertion insertion, Bindings bindings) {
        List<String> nodeOfRow = nodesOfRows(analysis, insertion, bindings);
        return nodeOfRow == null ? null : plan(analysis, nodeOfRow, bindings, false);
    }

    static boolean fallsOnOneNode(Analysis analysis, Insertion insertion, Bindings bindings) {
        List<String> nodeOfRow = nodesOfRows(analysis, insertion, bindings);
        return nodeOfRow != null && new HashSet<>(nodeOfRow).size() == 1;
    }

    private static @Nullable List<String> nodesOfRows(Analysis analysis, Insertion insertion, Bindings bindings) {
        if (insertion.rows().isEmpty()
                || !insertion.tied().isEmpty()
                || insertion.ignoresGivenKey()
                || !insertion.target().arbiters().isEmpty()) {
            return null;
        }
        Sharding sharding = requireNonNull(insertion.target().scan()).sharding;
        List<String> nodeOfRow = new ArrayList<>();
        for (Expr.Row row : insertion.rows()) {
            List<KeyValue> key = new ArrayList<>();
            for (int column = 0; column < sharding.width(); column++) {
                KeyValue value = insertion
                        .keyValue(row, column, KeyReader.storing(analysis, sharding, column))
                        .read(bindings.parameters());
                if (value == null) {
                    return null;
                }
                key.add(value);
            }
            nodeOfRow.add(nodeOf(key, sharding));
        }
        return nodeOfRow;
    }

    /** A key in no group of a list gets its error from home's guard. */
    static String nodeOf(List<KeyValue> key, Sharding sharding) {
        return Objects.requireNonNullElse(Destination.of(key, sharding.keyspace()), Cluster.HOME);
    }

    /** @param misplaced whether a row may end up on a node that does not own it */
    static Plan plan(Analysis analysis, List<String> nodeOfRow, Bindings bindings, boolean misplaced) {
        Insertion insertion = requireNonNull(analysis.insertion);
        List<String> nodes = inClusterOrder(analysis, new HashSet<>(nodeOfRow));
        if (!runsOn(analysis, nodes) && InsertOnHome.fits(analysis)) {
            return InsertOnHome.plan(analysis, bindings);
        }
        requireRunsOn(analysis, nodes);
        Splice text = analysis.edit(bindings);
        boolean moves = misplaced || KeyChanges.mayMove(analysis);
        if (nodes.size() == 1) {
            Plan.Task task = new Plan.Task(nodes.get(0), text.apply());
            return KeyChanges.around(analysis, List.of(task), task, moves);
        }
        List<Expr.Row> rows = insertion.rows();
        Map<String, StringJoiner> rowsOfNode = new HashMap<>();
        for (int i = 0; i < rows.size(); i++) {
            rowsOfNode
                    .computeIfAbsent(nodeOfRow.get(i), node -> new StringJoiner(", "))
                    .add(text.apply(rows.get(i).span()));
        }
        Span list = new Span(
                rows.get(0).span().start(), rows.get(rows.size() - 1).span().end());
        List<Plan.Task> tasks = nodes.stream()
                .map(node -> new Plan.Task(
                        node,
                        text.copy()
                                .replace(list, String.valueOf(rowsOfNode.get(node)))
                                .apply()))
                .toList();
        return KeyChanges.around(
                analysis,
                tasks,
                insertion.syntax().returning().isPresent()
                        ? new Plan.Interleave(
                                tasks, nodeOfRow.stream().map(nodes::indexOf).toList())
                        : new Plan.Scatter(tasks),
                moves);
    }

    /** All writers visit nodes in one order, so that two of them cannot deadlock across nodes. */
    static List<String> inClusterOrder(Analysis analysis, Set<String> nodes) {
        return analysis.context.cluster().nodes().stream()
                .filter(nodes::contains)
                .toList();
    }

    static void requireRunsOn(Analysis analysis, List<String> nodes) {
        if (!runsOn(analysis, nodes)) {
            throw WriteStrategies.refusal(analysis);
        }
    }

    /** Whether each of these nodes can run the INSERT for the rows that it owns. */
    static boolean runsOn(Analysis analysis, List<String> nodes) {
        Footprint footprint = analysis.footprint;
        footprint.throwObstacle();
        Scan target = requireNonNull(requireNonNull(analysis.insertion).target().scan());
        return Scan.anchor(List.of(target), analysis.scans) != null
                && (!footprint.needsHome() || nodes.equals(List.of(Cluster.HOME)))
                && (footprint.indivisibles.isEmpty() || nodes.size() == 1);
    }
}
