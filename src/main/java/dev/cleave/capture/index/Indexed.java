package dev.cleave.capture.index;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import dev.cleave.model.Cluster;
import dev.cleave.model.Distribution;
import dev.cleave.model.GlobalIndex;
import dev.cleave.model.Keyspace;
import dev.cleave.model.Relation;
import dev.cleave.sql.Quote;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** A global index and its table, at one epoch. */
record Indexed(Cluster cluster, Relation table, GlobalIndex index) {
    /** The oldest first. */
    static List<Indexed> all(Cluster cluster, Predicate<GlobalIndex> chosen) {
        return cluster.distributions().keySet().stream()
                .flatMap(oid -> cluster.indexesOf(oid).stream()
                        .filter(chosen)
                        .map(index -> new Indexed(
                                cluster, requireNonNull(cluster.schema().relation(oid)), index)))
                .sorted(comparingInt(Indexed::id))
                .toList();
    }

    static Optional<Indexed> find(Cluster cluster, int id) {
        return all(cluster, index -> index.id() == id).stream().findFirst();
    }

    int id() {
        return index.id();
    }

    String tableSql() {
        return Quote.qualified(table.schema(), table.name());
    }

    String entriesSql() {
        return GlobalIndex.SCHEMA + ".entries_" + id();
    }

    /** That of the table. */
    Keyspace keyspace() {
        Distribution.Sharded sharded = (Distribution.Sharded) requireNonNull(cluster.distributionOf(table.oid()));
        return requireNonNull(cluster.keyspaces().get(sharded.keyspace()));
    }

    /** SQL for the positions of the rows that count on a node. */
    String ownedSql(String node) {
        return "%s::cleave.intervals - %s"
                .formatted(Quote.literal(keyspace().placement().ownedBy(node).text()), droppedSql());
    }

    String droppedSql() {
        return Quote.literal(keyspace().dropped().text()) + "::cleave.intervals";
    }
}
