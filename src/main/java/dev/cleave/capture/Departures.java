package dev.cleave.capture;

import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Secret;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.model.Keyspace;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import dev.cleave.partition.Position;
import dev.cleave.sql.Quote;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carries rows that a statement has given keys of other nodes to their owners. */
public final class Departures {
    /**
     * A way that some rows have gone.
     *
     * @param table the label of their table, or of the root of its native partitions
     * @param again whether the same transaction may have brought them to the node that they left
     */
    public record Hop(String table, String from, String to, boolean again) {}

    private record Destination(String node, String table) {}

    private final Secret secret;

    public Departures(Catalog catalog) {
        this.secret = catalog.secret();
    }

    /**
     * Comes before a write on these nodes that may move rows, and returns what must follow it. They are carried once it has
     * ended on all nodes, so that it cannot meet them again.
     */
    public Supplier<Set<Hop>> allow(ClusterSql sql, Cluster cluster, List<String> nodes) {
        Map<String, String> starts = new LinkedHashMap<>();
        nodes.forEach(node -> starts.put(node, requireNonNull(sql.on(node).value("SELECT cleave.allow_departures()"))));
        return () -> {
            Set<Hop> hops = new HashSet<>();
            starts.forEach((node, start) -> {
                if ("t".equals(sql.on(node).value("SELECT cleave.end_departures(" + start + ")"))) {
                    send(sql, cluster, node, start, hops);
                }
            });
            cluster.nodes().stream()
                    .filter(node -> hops.stream().anyMatch(hop -> hop.to().equals(node)))
                    .forEach(node -> RouterCall.on(sql.on(node), secret, "store arrivals")
                            .run("SELECT cleave.store_arrivals(pg_catalog.current_setting('search_path'))"));
            return hops;
        };
    }

    /**
     * Comes before a statement that must miss no row of these tables, and returns the check that follows it. A row that goes
     * from a node that it has yet to finish to one that it has begun is seen on neither.
     */
    public static Runnable watch(ClusterSql sql, List<String> nodes, List<String> tables) {
        BooleanSupplier anyCarried = notice(sql, nodes, tables);
        return () -> {
            if (anyCarried.getAsBoolean()) {
                throw new SqlError(
                                SqlState.SERIALIZATION_FAILURE,
                                "cleave: a concurrent update has moved rows of " + String.join(" or ", tables)
                                        + " to another node")
                        .withHint("Run the transaction again.");
            }
        };
    }

    /** Likewise, but the check only says whether another transaction has carried rows from or to these nodes. */
    public static BooleanSupplier notice(ClusterSql sql, List<String> nodes, List<String> tables) {
        String question =
                tables.stream().map(Quote::literal).collect(joining(", ", "SELECT cleave.carriers(ARRAY[", "])"));
        Map<String, String> before = new LinkedHashMap<>();
        nodes.forEach(node -> before.put(node, requireNonNull(sql.on(node).value(question))));
        return () -> before.entrySet().stream()
                .anyMatch(node -> !node.getValue().equals(sql.on(node.getKey()).value(question)));
    }

    /** Holds one batch of a few megabytes at a time. */
    private void send(ClusterSql sql, Cluster cluster, String source, String start, Set<Hop> hops) {
        NodeSql log = RouterCall.on(sql.on(source), secret, "take departures");
        String last = start;
        boolean more = true;
        while (more) {
            more = false;
            Map<Destination, StringJoiner> batches = new HashMap<>();
            for (List<@Nullable String> row : log.rows("SELECT * FROM cleave.take_departures(" + last + ")")) {
                String owner = keyspace(cluster, text(row, 1)).placement().ownerOf(Position.ofHex(text(row, 2)));
                batches.computeIfAbsent(new Destination(owner, text(row, 3)), key -> new StringJoiner(","))
                        .add(text(row, 4));
                hops.add(new Hop(text(row, 6), source, owner, text(row, 7).equals("t")));
                last = text(row, 0);
                more = text(row, 5).equals("t");
            }
            batches.forEach((to, rows) -> RouterCall.on(sql.on(to.node()), secret, "stage arrivals")
                    .run("SELECT cleave.stage_arrivals(%s, %s)"
                            .formatted(literal(to.table()), literal(rows.toString()))));
        }
    }

    private static Keyspace keyspace(Cluster cluster, String id) {
        return cluster.keyspaces().values().stream()
                .filter(keyspace -> keyspace.id() == Integer.parseInt(id))
                .findFirst()
                .orElseThrow();
    }

    private static String text(List<@Nullable String> row, int column) {
        return requireNonNull(row.get(column));
    }
}
