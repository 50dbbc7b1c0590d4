package dev.cleave.capture;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Secret;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Carves blocks out of home's sequences and leases them to the other nodes. Sets of sequences are the text of an {@code
 * oid[]}.
 */
public final class Sequences {
    private static final String NONE = "{}";
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

    /** Each leased sequence by itself, and the others together. */
    private static final String GROUPS = """
            SELECT array_agg(relation::oid), min(relation::oid) FILTER (WHERE leased)
            FROM cleave.user_relation LEFT JOIN cleave.sequence USING (relation)
            WHERE relkind = 'S' GROUP BY CASE WHEN leased THEN relation END""";

    private final Secret secret;

    public Sequences(Catalog catalog) {
        this.secret = catalog.secret();
    }

    /** After a statement that may have called {@code setval} on these sequences on home. */
    public void afterSetval(ClusterSql sql, Cluster cluster, Set<Integer> oids) {
        String leased = oids.stream()
                .filter(cluster.leasedSequences()::contains)
                .map(Integer::toUnsignedString)
                .collect(joining(",", "{", "}"));
        if (!leased.equals(NONE)) {
            // A node that is joining has its blocks already, and must get new ones too.
            sql.on(HOME).run("SELECT cleave.begin_change()");
            leaseTo(sql, OtherNodes.of(sql), leased);
        }
    }

    /**
     * Carves all that a joining node needs, each block in a short transaction of its own. Held together with other locks,
     * a sequence's would deadlock with clients. A join that fails only wastes the blocks.
     *
     * @param home outside a transaction block
     */
    public List<String> carveAll(NodeSql home) {
        return home.rows(GROUPS).stream()
                .map(row -> carveWhenFree(home, requireNonNull(row.get(0)), row.get(1)))
                .toList();
    }

    /** Closes or leases every sequence on a node that is joining, and is in a transaction block. */
    public void leaseAll(NodeSql node, List<String> carved) {
        carved.forEach(blocks -> lease(node, blocks));
    }

    /** Renews, opens or closes on the nodes each sequence that has changed, or whose uses have. */
    public void leaseChanged(ClusterSql sql, List<String> nodes) {
        NodeSql home = sql.on(HOME);
        if ("t".equals(home.value("SELECT cleave.sequences_changed()"))) {
            leaseTo(sql, nodes, requireNonNull(asRouter(home).value("SELECT cleave.take_changed_sequences()")));
        }
    }

    String carve(NodeSql home, String sequences, long atLeast) {
        return requireNonNull(
                asRouter(home).value("SELECT cleave.carve(%s, %d)".formatted(literal(sequences), atLeast)));
    }

    void lease(NodeSql node, String blocks) {
        asRouter(node).run("CALL cleave.lease(" + literal(blocks) + ")");
    }

    /** Gives each node a new block of those of the sequences that are leased, and closes the others there. */
    public void leaseTo(ClusterSql sql, List<String> nodes, String sequences) {
        nodes.forEach(node -> lease(sql.on(node), carve(sql.on(HOME), sequences, 0)));
    }

    /** Clients' nextval queues behind a wait for the lock, so each wait is short. */
    private String carveWhenFree(NodeSql home, String sequences, @Nullable String leased) {
        long deadline = System.nanoTime() + LONGEST_WAIT.toNanos();
        while (true) {
            try {
                home.run("BEGIN; SET LOCAL lock_timeout = '50ms'; SET LOCAL synchronous_commit = on");
                home.run("CALL cleave.yield_to_long_transactions(" + literal(leased) + ", readers_too => false)");
                String carved = carve(home, sequences, 0);
                home.run("COMMIT");
                return carved;
            } catch (SqlError e) {
                if (!e.state().equals(SqlState.LOCK_NOT_AVAILABLE)) {
                    throw e;
                } else if (System.nanoTime() - deadline > 0) {
                    throw new SqlError(e.state(), "cleave: open transactions keep a sequence from being shared out")
                            .withHint("End the long ones that have called nextval, and try again.");
                }
                home.run("ROLLBACK; SELECT pg_catalog.pg_sleep(0.1)");
            }
        }
    }

    private NodeSql asRouter(NodeSql node) {
        return RouterCall.on(node, secret, "sequences");
    }
}
