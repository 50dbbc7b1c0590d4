package dev.cleave.capture;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.cleave.model.GlobalIndex;
import dev.cleave.model.Keyspace;
import dev.cleave.node.ClusterSql;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Position;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Takes the changes to entries that one statement has noted on its nodes, and applies them where the entries lie.
 *
 * <p>All removals come before any addition, so that a statement may pass a unique value from one row to another. Only a
 * row's owner speaks for it: a cascade changes strays too, and a row that departs is noted again where it arrives.
 */
final class IndexUpkeep {
    /** The router never looks inside the packed entry. */
    private record Entry(int index, long token, String packed) {}

    private record Change(Entry entry, int count) {}

    /** Statements that take the same locks in the same order cannot deadlock. */
    private static final Comparator<Change> ORDER = Comparator.<Change, Boolean>comparing(change -> change.count() > 0)
            .thenComparingLong(change -> change.entry().token());

    static final String TAKE = "take_entries";

    private final StandingPass pass;
    private final ClusterSql sql;
    private final Map<String, Keyspace> keyspaces;
    private final boolean creating;
    private final Map<Entry, Integer> held = new HashMap<>();

    /** @param creating whether the entries are the first of a new index, whose duplicates are reported otherwise */
    IndexUpkeep(StandingPass pass, ClusterSql sql, Map<String, Keyspace> keyspaces, boolean creating) {
        this.pass = pass;
        this.sql = sql;
        this.keyspaces = keyspaces;
        this.creating = creating;
    }

    void run(Collection<String> nodes) {
        run(nodes, this::ask);
    }

    /** Holds at most one batch of about a megabyte for each node. */
    void run(Collection<String> nodes, Function<String, List<List<@Nullable String>>> firstBatch) {
        List<String> unfinished = new ArrayList<>();
        for (String node : nodes) {
            Batch batch = hold(node, firstBatch.apply(node));
            while (batch.more() && !batch.adds()) {
                apply(change -> change.count() < 0);
                batch = hold(node, ask(node));
            }
            if (batch.more()) {
                unfinished.add(node);
            }
        }
        apply(change -> true);
        for (String node : unfinished) {
            for (boolean more = true; more; apply(change -> true)) {
                more = hold(node, ask(node)).more();
            }
        }
    }

    private record Batch(boolean more, boolean adds) {}

    private List<List<@Nullable String>> ask(String node) {
        return pass.call(sql.on(node), TAKE);
    }

    private Batch hold(String node, List<List<@Nullable String>> notes) {
        boolean more = false;
        boolean adds = false;
        for (List<@Nullable String> row : notes) {
            int count = Integer.parseInt(text(row, 5));
            more = text(row, 6).equals("t");
            adds |= count > 0;
            if (owns(node, keyspace(Integer.parseInt(text(row, 1))), Position.ofHex(text(row, 3)))) {
                Entry entry = new Entry(Integer.parseInt(text(row, 0)), Long.parseLong(text(row, 2)), text(row, 4));
                held.merge(entry, count, (earlier, later) -> earlier + later == 0 ? null : earlier + later);
            }
        }
        return new Batch(more, adds);
    }

    private void apply(Predicate<Change> due) {
        Map<String, Map<Integer, List<Change>>> changes = held.entrySet().stream()
                .map(each -> new Change(each.getKey(), each.getValue()))
                .filter(due)
                .sorted(ORDER)
                .collect(groupingBy(
                        change -> ownerOf(change.entry()),
                        TreeMap::new,
                        groupingBy(change -> change.entry().index(), TreeMap::new, toList())));
        changes.forEach((node, byIndex) -> byIndex.forEach((index, batch) -> {
            batch.forEach(change -> held.remove(change.entry()));
            pass.call(
                    sql.changing(node),
                    "index_" + index + "_apply",
                    batch.stream().map(change -> change.entry().packed()).collect(joining(",")),
                    batch.stream()
                            .map(change -> Integer.toString(change.count()))
                            .collect(joining(",", "{", "}")),
                    Boolean.toString(creating));
        }));
    }

    private static boolean owns(String node, Keyspace keyspace, Position row) {
        return keyspace.placement().ownerOf(row).equals(node)
                && !keyspace.dropped().contains(row);
    }

    private String ownerOf(Entry entry) {
        Keyspace keyspace = requireNonNull(keyspaces.get(GlobalIndex.KEYSPACE));
        return requireNonNull(keyspace.function().ownerOf(new KeyValue.Whole(entry.token()), keyspace.placement()));
    }

    private Keyspace keyspace(int id) {
        return keyspaces.values().stream()
                .filter(keyspace -> keyspace.id() == id)
                .findFirst()
                .orElseThrow();
    }

    private static String text(List<@Nullable String> row, int column) {
        return requireNonNull(row.get(column));
    }
}
