package dev.cleave.plan;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlError;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Intervals;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.sql.Write;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps strays out of a statement that several nodes each run over their own rows. One that runs on a single node is
 * pinned to keys which that node owns, or else the node owns all keys, so the only strays that it can see are the rows
 * that are being dropped.
 *
 * <p>A scan needs no filter if it follows one that has it. It still gets one where that asks nothing more of the client's
 * rights, so that the client's expressions are not evaluated over its strays.
 */
public final class StrayFilter {
    private final Analysis analysis;
    private final Rights rights;
    private final Set<Scan> filtered = new HashSet<>();
    private final Map<Reference, StrayConditions.Key> keys = new HashMap<>();
    private final Set<Reference> expanded = new HashSet<>();

    private StrayFilter(Analysis analysis, Rights rights) {
        this.analysis = analysis;
        this.rights = rights;
    }

    /**
     * One task a node, each without that node's strays.
     *
     * @param sql a statement whose scans are among those of the origin
     * @param rights is told what the filters take for granted
     */
    public static List<Plan.Task> tasks(Analysis origin, List<String> nodes, String sql, Rights rights) {
        BiFunction<Keyspace, String, Intervals> strays = (keyspace, node) ->
                nodes.size() == 1 ? keyspace.dropped() : keyspace.strays().getOrDefault(node, Intervals.NONE);
        Predicate<Scan> hasStrays = scan -> nodes.stream()
                .anyMatch(node -> !strays.apply(scan.sharding.keyspace(), node).isEmpty());
        StrayConditions conditions = origin.scans.stream().anyMatch(hasStrays)
                ? new StrayFilter(origin.derive(sql), rights).choose(hasStrays)
                : null;
        return nodes.stream()
                .map(node -> new Plan.Task(
                        node, conditions == null ? sql : conditions.without(keyspace -> strays.apply(keyspace, node))))
                .toList();
    }

    private StrayConditions choose(Predicate<Scan> hasStrays) {
        List<Reference> read = analysis.statement.references.stream()
                .filter(table -> !(table.writtenBy instanceof Write.Insert))
                .toList();
        for (Reference table : read) {
            for (Scan scan : table.scans) {
                List<Field> key = hasStrays.test(scan) ? keyOf(scan, table) : null;
                if (key != null && key.stream().allMatch(table::uses) && !keys.containsKey(table)) {
                    filter(scan, table, key);
                }
            }
        }
        // Leaders go first, as they spare their followers, and among equals those whose key is in sight.
        read.stream()
                .flatMap(table -> table.scans.stream().filter(hasStrays).map(scan -> Map.entry(scan, table)))
                .sorted(Comparator.<Map.Entry<Scan, Reference>>comparingInt(
                                use -> use.getKey().followed().size())
                        .thenComparing(use -> keyOf(use.getKey(), use.getValue()) == null))
                .filter(use -> use.getKey().followed().stream().noneMatch(filtered::contains))
                .forEachOrdered(use -> reach(use.getKey(), use.getValue()));
        return new StrayConditions(analysis, keys, expanded);
    }

    /** Filters a scan whose key the statement does not read, inside its views if they do not show the key. */
    private void reach(Scan scan, Reference table) {
        List<Field> key = keyOf(scan, table);
        if (key != null && !keys.containsKey(table)) {
            key.forEach(column -> rights.readKey(table, column));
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

    private void filter(Scan scan, Reference table, List<Field> key) {
        keys.put(table, new StrayConditions.Key(scan.sharding.keyspace(), key));
        filtered.add(scan);
    }

    /** The columns that have the scan's key in every row of the table or view; null if it lacks any of them. */
    private static @Nullable List<Field> keyOf(Scan scan, Reference table) {
        // A view can unite the rows of two keyspaces, and a condition on it would hide some of both.
        if (table.view != null
                && !(table.view.drivers().contains(scan)
                        && table.view.drivers().stream()
                                .allMatch(other -> other.sharding.isColocatedWith(scan.sharding)))) {
            return null;
        }
        List<Field> key = IntStream.range(0, scan.sharding.width())
                .mapToObj(column -> table.fields.stream()
                        .filter(field -> field.standsFor(scan, column))
                        .max(Comparator.comparing(table::uses)))
                .flatMap(Optional::stream)
                .toList();
        return key.size() == scan.sharding.width() ? key : null;
    }
}
