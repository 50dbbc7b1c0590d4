package dev.cleave.model;

import dev.cleave.partition.KeyType;
import dev.cleave.partition.Placement;
import java.util.List;
import java.util.Map;

/**
 * A partition function and its partitions. In all the tables of one keyspace, equal keys share a node.
 *
 * @param strays for each node that may hold rows which it does not own, their tokens as an {@code int8multirange}
 */
public record Keyspace(String name, KeyType type, Placement placement, Map<String, String> strays) {
    public Keyspace {
        strays = Map.copyOf(strays);
    }

    public Keyspace(String name, KeyType type, Placement placement) {
        this(name, type, placement, Map.of());
    }

    /** False while all of it lies on home and stays there, where its tables behave as plain ones do. */
    public boolean isSpread() {
        return !strays.isEmpty() || !placement.owners().equals(List.of(Cluster.HOME));
    }
}
