package dev.cleave.plan;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlError;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Intervals;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps strays out of a statement that several nodes each run over their own rows. No other statement can see any: one
 * that runs on a single node is pinned to keys which that node owns, or else the node owns all keys.
 *
 * <p>A scan needs no filter if it follows one that has it. It still gets one where that asks nothing more of the client's
 * rights, so that the client's expressions are not evaluated over its strays.
 */
final class StrayFilter {
    private final Analysis analysis;
    private final Rights rights;
    private final Set<Scan> filtered = new HashSet<>();
    private final Map<Reference, Field> keys = new HashMap<>();
    private final Set<Reference> expanded = new HashSet<>();

    private StrayFilter(Analysis analysis, Rights rights) {
        this.analysis = analysis;
        this.rights = rights;
    }

    /**
     * One task a node, each without that node's strays.
     *
     * @param sql a statement all of whose scans are in the keyspace
     * @param rights is told what the filters take for granted
     */
    static List<Plan.Task> tasks(Analysis origin, Keyspace keyspace, List<String> nodes, String sql, Rights rights) {
        Map<String, Intervals> strays = keyspace.strays();
        StrayConditions conditions = nodes.size() > 1 && nodes.stream().anyMatch(strays::containsKey)
                ? new StrayFilter(origin.derive(sql), rights).choose(keyspace)
                : null;
        List<Plan.Task> tasks = new ArrayList<>();
        for (String node : nodes) {
            Intervals positions = strays.get(node);
            tasks.add(
                    new Plan.Task(node, conditions == null || positions == null ? sql : conditions.without(positions)));
        }
        return tasks;
    }

    private StrayConditions choose(Keyspace keyspace) {
        List<Reference> read = analysis.statement.references.stream()
                .filter(table -> !(table.writtenBy instanceof Write.Insert))
                .toList();
        for (Reference table : read) {
            for (Scan scan : table.scans) {
                Field key = keyOf(scan, table);
                if (key != null && table.uses(key) && !keys.containsKey(table)) {
                    filter(scan, table, key);
                }
            }
        }
        // Leaders go first, as they spare their followers, and among equals those whose key is in sight.
        read.stream()
                .flatMap(table -> table.scans.stream().map(scan -> Map.entry(scan, table)))
                .sorted(Comparator.<Map.Entry<Scan, Reference>>comparingInt(
                                use -> use.getKey().followed().size())
                        .thenComparing(use -> keyOf(use.getKey(), use.getValue()) == null))
                .filter(use -> use.getKey().followed().stream().noneMatch(filtered::contains))
                .forEachOrdered(use -> reach(use.getKey(), use.getValue()));
        return new StrayConditions(analysis, keyspace, keys, expanded);
    }

    /** Filters a scan whose key the statement does not read, inside its views if they do not show the key. */
    private void reach(Scan scan, Reference table) {
        Field key = keyOf(scan, table);
        if (key != null && !keys.containsKey(table)) {
            rights.readKey(table, key);
            filter(scan, table, key);
            return;
        }
        if (table.written) {
            throw SqlError.refusal(
                    "while rows are moving, a write over several nodes cannot go through "
                            + Footprint.the("view", table.relation.name()) + ", which does not show the shard key",
                    "Write to the table, or try again when cleave.moves shows that the moves have ended.");
        }
        Reference.View view = requireNonNull(table.view);
        if (expanded.add(table)) {
            rights.expand(table, view, Rights.WHILE_MOVING);
        }
        view.body().references.stream()
                .filter(inner -> inner.scans.contains(scan))
                .forEach(inner -> reach(scan, inner));
    }

    private void filter(Scan scan, Reference table, Field key) {
        keys.put(table, key);
        filtered.add(scan);
    }

    /** The column that has the scan's key in every row of the table or view; null if none has. */
    private static @Nullable Field keyOf(Scan scan, Reference table) {
        if (table.view != null && !table.view.drivers().contains(scan)) {
            return null;
        }
        return table.fields.stream()
                .filter(field -> field.standsFor(scan))
                .max(Comparator.comparing(table::uses))
                .orElse(null);
    }
}
