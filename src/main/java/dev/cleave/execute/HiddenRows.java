package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.model.Distribution;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Intervals;
import dev.cleave.plan.Effects;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What was being dropped from each keyspace when a transaction that keeps one snapshot first used it. Rows that are
 * hidden after that would be missing from its next statement, though its snapshot has them.
 */
final class HiddenRows {
    private final Map<String, Intervals> atFirstUse = new HashMap<>();

    /** For each statement of such a transaction. */
    void requireSame(Cluster cluster, Set<Integer> tables) {
        Optional<Keyspace> shrunk = shrunk(cluster, tables);
        if (shrunk.isPresent()) {
            throw new SqlError(
                            SqlState.SERIALIZATION_FAILURE,
                            "cleave: partitions of keyspace \"%s\" have been dropped since this transaction first used it"
                                    .formatted(shrunk.get().name()))
                    .withHint("Run the transaction again.");
        }
        keyspacesOf(cluster, tables).forEach(keyspace -> atFirstUse.putIfAbsent(keyspace.name(), keyspace.dropped()));
    }

    /** Hot. */
    boolean areSame(Cluster cluster, Set<Integer> tables) {
        return atFirstUse.isEmpty() || shrunk(cluster, tables).isEmpty();
    }

    void forget() {
        atFirstUse.clear();
    }

    private Optional<Keyspace> shrunk(Cluster cluster, Set<Integer> tables) {
        return keyspacesOf(cluster, tables)
                .filter(keyspace -> {
                    Intervals now = keyspace.dropped();
                    return !now.overlap(atFirstUse.getOrDefault(keyspace.name(), now))
                            .equals(now);
                })
                .findFirst();
    }

    private static Stream<Keyspace> keyspacesOf(Cluster cluster, Set<Integer> tables) {
        return tables.contains(Effects.ANY_TABLE)
                ? cluster.keyspaces().values().stream()
                : tables.stream()
                        .flatMap(table -> cluster.distributionOf(table) instanceof Distribution.Sharded sharded
                                ? Stream.of(cluster.keyspaceOf(sharded))
                                : Stream.empty());
    }
}
