package dev.cleave.plan.index;

import static java.util.Objects.requireNonNull;

import dev.cleave.model.Cluster;
import dev.cleave.model.GlobalIndex;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.KeyValue;

/** Where entries lie. */
final class Entries {
    private Entries() {}

    static String ownerOf(long token, Cluster cluster) {
        Keyspace keyspace = requireNonNull(cluster.keyspaces().get(GlobalIndex.KEYSPACE));
        return requireNonNull(keyspace.function().ownerOf(new KeyValue.Whole(token), keyspace.placement()));
    }
}
