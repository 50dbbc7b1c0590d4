package dev.cleave.capture.index;

import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Packed;
import dev.cleave.model.Cluster;
import dev.cleave.model.GlobalIndex;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.KeyValue;
import dev.cleave.transaction.AdminTransaction;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Takes batches of changes from the nodes' logs to the entries, each in one transaction. One thread uses it. */
final class Courier implements AutoCloseable {
    /**
     * What became of one batch.
     *
     * @param more whether it has left changes behind that were due
     */
    record Trip(int applied, int postponed, boolean more) {}

    /** A row of a node's {@code cleave.take_logged}. The router never looks inside the packed entry. */
    record Change(String node, long token, String packed, int count, String position, String firstDue) {
        static Change of(String node, List<@Nullable String> row) {
            return new Change(
                    node,
                    Long.parseLong(text(row, 0)),
                    text(row, 1),
                    Integer.parseInt(text(row, 2)),
                    text(row, 3),
                    text(row, 4));
        }

        Change withCount(int other) {
            return new Change(node, token, packed, other, position, firstDue);
        }
    }

    private record Log(String node, int index) {}

    private static final Comparator<Change> REMOVALS_FIRST =
            Comparator.<Change, Boolean>comparing(change -> change.count() > 0).thenComparingLong(Change::token);

    private final Catalog catalog;
    private final AdminTransaction transaction;

    /** How far a long log has been read, so that the next batch need not step over its dead rows. */
    private final Map<Log, String> bookmarks = new HashMap<>();

    Courier(Catalog catalog) {
        this.catalog = catalog;
        transaction = new AdminTransaction(catalog, notice -> {});
    }

    Trip carry(String node, int index) {
        return carry(List.of(node), index);
    }

    /** A batch from each node's log. Whatever must wait goes back where it came from. */
    Trip carry(List<String> nodes, int index) {
        try {
            List<Change> changes = new ArrayList<>();
            Map<Log, String> rests = new HashMap<>();
            nodes.forEach(node -> take(new Log(node, index), changes, rests));
            changes.sort(REMOVALS_FIRST);
            List<Change> early = apply(index, changes);
            early.stream()
                    .collect(groupingBy(Change::node))
                    .forEach((node, own) -> transaction
                            .on(node)
                            .run("CALL cleave.postpone_logged(%d, %s)".formatted(index, literal(Packed.write(own)))));
            transaction.commit(nodes.get(0));
            nodes.forEach(node -> bookmarks.remove(new Log(node, index)));
            bookmarks.putAll(rests);
            return new Trip(changes.size() - early.size(), early.size(), !rests.isEmpty());
        } finally {
            transaction.rollBack();
        }
    }

    @Override
    public void close() {
        transaction.close();
    }

    private void take(Log log, List<Change> changes, Map<Log, String> rests) {
        List<List<@Nullable String>> rows = transaction
                .on(log.node())
                .rows("SELECT * FROM cleave.take_logged(%d, %s)"
                        .formatted(log.index(), literal(bookmarks.getOrDefault(log, "-infinity"))));
        rows.stream()
                .map(row -> Change.of(log.node(), row))
                .filter(change -> change.count() != 0)
                .forEach(changes::add);
        String rest = rows.isEmpty() ? null : rows.get(0).get(5);
        if (rest != null) {
            rests.put(log, rest);
        }
    }

    /** Returns the changes that must wait. A node's guard refuses what an outdated map sends there. */
    private List<Change> apply(int index, List<Change> changes) {
        Cluster cluster = catalog.current();
        Keyspace entries = requireNonNull(cluster.keyspaces().get(GlobalIndex.KEYSPACE));
        Map<String, List<Change>> byOwner = changes.stream()
                .collect(groupingBy(
                        change -> requireNonNull(
                                entries.function().ownerOf(new KeyValue.Whole(change.token()), entries.placement())),
                        TreeMap::new,
                        toList()));
        List<Change> early = new ArrayList<>();
        byOwner.forEach((owner, batch) -> {
            String call = """
                    CALL cleave.require_unfenced('%s', %d);
                    SELECT n, count FROM unnest(cleave.apply_logged(%d, string_to_array(%s, ','), '{%s}'))
                    WITH ORDINALITY unapplied (count, n) WHERE count <> 0""".formatted(
                            catalog.routerId(),
                            cluster.epoch(),
                            index,
                            literal(batch.stream().map(Change::packed).collect(joining(","))),
                            batch.stream()
                                    .map(change -> Integer.toString(change.count()))
                                    .collect(joining(",")));
            for (List<@Nullable String> row : transaction.on(owner).rows(call)) {
                early.add(batch.get(Integer.parseInt(text(row, 0)) - 1).withCount(Integer.parseInt(text(row, 1))));
            }
        });
        return early;
    }

    private static String text(List<@Nullable String> row, int column) {
        return requireNonNull(row.get(column));
    }
}
