package dev.cleave.catalog;

import static dev.cleave.sql.Quote.literal;
import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Freeze;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeSql;
import dev.cleave.node.NodeUrl;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Statements that wait for the locks of DDL were planned for the schema before it. So before such DDL commits, every
 * router stops them, and holds them and new ones until it has the new schema.
 *
 * <p>A commit that brings rows back to a node stops the writers there in the same way.
 *
 * <p>The freeze names a transaction on home, and whoever finds that ended may lift it. One for rows that come back also
 * names the parts of their transaction, which can stay prepared for longer than their router lives.
 */
final class SchemaBarrier {
    private static final Duration BUDGET = Duration.ofSeconds(15);

    private static final String RAISE = """
            WITH made AS (
              INSERT INTO cleave.freeze (tables, node, reads, ddl, parts)
              VALUES (%s, %s, %s, %s, jsonb_build_object(%s)) ON CONFLICT DO NOTHING RETURNING 1)
            SELECT cleave.raise_epoch() FROM made""";

    private static final String ENDED = """
            SELECT ddl, key, value FROM cleave.freeze LEFT JOIN jsonb_each_text(parts) ON key IN (SELECT name FROM cleave.node)
            WHERE ddl IS NOT NULL
              AND NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'transactionid' AND transactionid = ddl::xid)""";

    private static final String LIFT = """
            WITH gone AS (DELETE FROM cleave.freeze WHERE ddl = %s RETURNING 1) SELECT cleave.raise_epoch() FROM gone""";

    private static final String IS_OPEN =
            "SELECT FROM pg_catalog.pg_locks WHERE locktype = 'transactionid' AND transactionid = %s::xid8::xid AND granted";

    private final NodeSql home;
    private final Function<String, NodeUrl> urls;

    SchemaBarrier(NodeSql home, Function<String, NodeUrl> urls) {
        this.home = home;
        this.urls = urls;
    }

    /** @param parts by node, the ids of further transactions that it must outlast */
    void raise(Freeze freeze, String transaction, Map<String, String> parts) {
        String tables = freeze.tables().stream().map(Integer::toUnsignedString).collect(joining(",", "{", "}"));
        String sql = RAISE.formatted(
                literal(tables),
                literal(freeze.node()),
                literal(freeze.reads().name()),
                literal(transaction),
                parts.entrySet().stream()
                        .map(part -> literal(part.getKey()) + ", " + literal(part.getValue()))
                        .collect(joining(", ")));
        long deadline = System.nanoTime() + BUDGET.toNanos();
        String epoch = home.value(sql);
        while (epoch == null && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
            liftIfEnded();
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

    void liftIfEnded() {
        List<List<@Nullable String>> parts = home.rows(ENDED);
        if (!parts.isEmpty() && parts.stream().allMatch(part -> hasEnded(part.get(1), part.get(2)))) {
            home.run(LIFT.formatted(literal(parts.get(0).get(0))));
        }
    }

    private boolean hasEnded(@Nullable String node, @Nullable String transaction) {
        if (node == null) {
            return true;
        }
        try (AdminConnection connection = AdminConnection.open(urls.apply(node))) {
            return connection.rows(IS_OPEN.formatted(literal(transaction))).isEmpty();
        } catch (SqlError unreachable) {
            return false;
        }
    }
}
