package dev.cleave.model;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * All that routing needs to know, at one epoch.
 *
 * @param id letters and digits that tell this cluster from any other
 * @param schemaEpoch the epoch in which anything but placements, strays and the freeze last changed
 * @param nodes in the order in which they joined, so home is first
 * @param distributions by table OID, native partitions included; a table that is absent is plain
 * @param leasedSequences the sequences that give values on every node; the others do so only on home
 * @param loginsVersion changes with the set of roles and with the settings that a login starts from
 */
public record Cluster(
        String id,
        long epoch,
        long schemaEpoch,
        List<String> nodes,
        Map<String, Keyspace> keyspaces,
        @Nullable Freeze freeze,
        Map<Integer, Distribution> distributions,
        Set<Integer> leasedSequences,
        String loginsVersion,
        Schema schema) {
    public static final String HOME = "home";

    public Cluster {
        nodes = List.copyOf(nodes);
        keyspaces = Map.copyOf(keyspaces);
        distributions = Map.copyOf(distributions);
        leasedSequences = Set.copyOf(leasedSequences);
        if (nodes.indexOf(HOME) != 0) {
            throw new IllegalArgumentException("home must be the first of " + nodes);
        }
    }

    /** Null for a plain table. */
    public @Nullable Distribution distributionOf(int table) {
        return distributions.get(table);
    }

    /** Those of the table itself, and not of its native partitions. */
    public List<GlobalIndex> indexesOf(int table) {
        return distributions.get(table) instanceof Distribution.Sharded sharded ? sharded.indexes() : List.of();
    }

    public Keyspace keyspaceOf(Distribution.Sharded table) {
        Keyspace keyspace = keyspaces.get(table.keyspace());
        if (keyspace == null) {
            throw new IllegalArgumentException("epoch " + epoch + " has no keyspace " + table.keyspace());
        }
        return keyspace;
    }

    /** Every node but home. */
    public List<String> otherNodes() {
        return nodes.subList(1, nodes.size());
    }
}
