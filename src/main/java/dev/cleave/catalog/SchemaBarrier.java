package dev.cleave.catalog;

import static dev.cleave.sql.Quote.literal;
import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Freeze;
import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/**
 * Statements that wait for the locks of DDL were planned for the schema before it. So before such DDL commits, every
 * router stops them, and holds them and new ones until it has the new schema.
 *
 * <p>A commit that brings rows back to a node stops the writers there in the same way.
 *
 * <p>The freeze names a transaction on home, and whoever finds that ended may lift it.
 */
final class SchemaBarrier {
    private static final Duration BUDGET = Duration.ofSeconds(15);

    private static final String RAISE = """
            WITH made AS (
              INSERT INTO cleave.freeze (tables, node, reads, ddl) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING RETURNING 1)
            SELECT cleave.raise_epoch() FROM made""";

    private static final String LIFT = """
            WITH gone AS (
              DELETE FROM cleave.freeze
              WHERE ddl IS NOT NULL
                AND NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'transactionid' AND transactionid = ddl::xid)
              RETURNING 1)
            SELECT cleave.raise_epoch() FROM gone""";

    private SchemaBarrier() {}

    static void raise(NodeSql home, Freeze freeze, String transaction) {
        String tables = freeze.tables().stream().map(Integer::toUnsignedString).collect(joining(",", "{", "}"));
        String sql = RAISE.formatted(
                literal(tables), literal(freeze.node()), literal(freeze.reads().name()), literal(transaction));
        long deadline = System.nanoTime() + BUDGET.toNanos();
        String epoch = home.value(sql);
        while (epoch == null && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
            liftIfEnded(home);
            epoch = home.value(sql);
        }
        if (epoch == null
                || Acknowledgements.await(home, Long.parseLong(epoch), Acknowledgements.Stage.DRAINED, BUDGET)
                        == null) {
            throw new SqlError(
                            SqlState.LOCK_NOT_AVAILABLE,
                            "cleave: the routers could not stop the statements that wait for this transaction")
                    .withHint("Nothing was changed. Try again, and see cleave.routers.");
        }
    }

    static void liftIfEnded(NodeSql home) {
        home.run(LIFT);
    }
}
