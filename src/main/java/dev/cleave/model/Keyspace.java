package dev.cleave.model;

import static java.util.stream.Collectors.joining;

import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Scheme;
import dev.cleave.sql.Quote;
import java.util.List;
import java.util.Map;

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
        Map<String, Intervals> strays,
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

    /** Whether it is the name of a function that {@link #positionSql} calls, and that every node has. */
    public static boolean isPositionFunction(List<String> name) {
        return name.size() == 2 && name.get(0).equals("cleave") && name.get(1).matches("position_(if_any_)?\\d+");
    }

    /** SQL for the position of a key, a {@code bytea}, given an expression of the right type for each column. */
    public String positionSql(List<String> columns) {
        return "cleave.position_" + id + "(" + String.join(", ", columns) + ")";
    }

    /** The same, but NULL instead of an error for a value in no group of a list. */
    public String positionIfAnySql(List<String> columns) {
        return function.scheme() instanceof Scheme.Listed
                ? "cleave.position_if_any_" + id + "(" + String.join(", ", columns) + ")"
                : positionSql(columns);
    }

    /**
     * SQL for whether a row's key has one of the positions, which is never NULL.
     *
     * <p>PostgreSQL tests the cheapest conditions first, and the stray filter must not lose its place to one of the
     * client's that could fail on a stray. Those have two operations or more. So this is either one hash and one test of
     * the token, or a call that hides its operations from the planner.
     */
    public String withinSql(List<String> columns, Intervals positions) {
        return isOneHash()
                ? "cleave.token(%s) OPERATOR(pg_catalog.<@) '%s'::pg_catalog.int8multirange"
                        .formatted(columns.get(0), tokens(positions))
                : "cleave.early_position_%d(%s) OPERATOR(pg_catalog.<@) %s::cleave.intervals"
                        .formatted(id, String.join(", ", columns), Quote.literal(positions.text()));
    }

    private boolean isOneHash() {
        KeyType type = function.types().get(0);
        return function.scheme() instanceof Scheme.Hashed hashed
                && !hashed.tags()
                && function.types().size() == 1
                && type != KeyType.DATE
                && type != KeyType.TIMESTAMPTZ;
    }

    private static String tokens(Intervals positions) {
        return positions.parts().stream()
                .map(part -> "[" + part.lower().token() + ","
                        + (part.upper() == null ? "" : part.upper().token()) + ")")
                .collect(joining(",", "{", "}"));
    }
}
