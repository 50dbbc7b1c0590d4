package dev.cleave.model;

import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/**
 * A partition function and its partitions. In all the tables of one keyspace, equal keys share a node.
 *
 * @param id names its function on the nodes
 * @param strays for each node that may hold rows which no statement may see, their positions
 * @param dropped the positions whose rows are being deleted for good; they are strays on their own owners
 */
public record Keyspace(
        int id,
        String name,
        PartitionFunction function,
        Placement placement,
        Map<String, String> strays,
        Intervals dropped) {
    public Keyspace {
        strays = Map.copyOf(strays);
    }

    public Keyspace(int id, String name, PartitionFunction function, Placement placement) {
        this(id, name, function, placement, Map.of(), Intervals.NONE);
    }

    /** False while all of it lies on home and stays there, where its tables behave as plain ones do. */
    public boolean isSpread() {
        return !strays.isEmpty() || !placement.owners().equals(List.of(Cluster.HOME));
    }

    /** SQL for the position of a key, a {@code bytea}, given an expression of the right type for each column. */
    public String positionSql(List<String> columns) {
        StringJoiner call = new StringJoiner(", ", "cleave.position_" + id + "(", ")");
        columns.forEach(call::add);
        return call.toString();
    }

    // BRIDGE: everything below goes once no caller is left.

    public Keyspace(String name, KeyType type, Placement placement, Map<String, String> strays) {
        this(0, name, PartitionFunction.hash(type), placement, strays, Intervals.NONE);
    }

    public Keyspace(String name, KeyType type, Placement placement) {
        this(name, type, placement, Map.of());
    }

    public KeyType type() {
        return function.types().get(0);
    }
}
