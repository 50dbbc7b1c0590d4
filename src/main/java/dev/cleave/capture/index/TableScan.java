package dev.cleave.capture.index;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.NodeSql;
import dev.cleave.transaction.AdminTransaction;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ThreadFactory;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Reads an indexed table on all nodes at once, as it was at one moment: no commit was half done, and no partition changed
 * hands. Writes and moves go on meanwhile. It gives way to DDL, behind which clients would queue.
 */
final class TableScan {
    private static final ThreadFactory THREADS = new DefaultThreadFactory("cleave-index-scan", true);
    private static final long LOOK_MILLIS = 100;

    /** DDL starts on home. */
    private static final String BLOCKED = """
            SELECT 1 FROM pg_locks WHERE NOT granted AND mode = 'AccessExclusiveLock' AND relation = %s
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""";

    private final AdminTransaction transaction;
    private final NodeSql outside;
    private final Indexed indexed;

    /**
     * Takes the snapshots, in a transaction that has not begun and that the caller ends.
     *
     * @param outside another connection to home
     */
    TableScan(AdminTransaction transaction, NodeSql outside, Indexed indexed) {
        this.transaction = transaction;
        this.outside = outside;
        this.indexed = indexed;
        transaction.takeSnapshots(
                indexed.cluster().nodes(),
                "LOCK ONLY %s, %s IN ACCESS SHARE MODE".formatted(indexed.tableSql(), indexed.entriesSql()));
        if (!Long.toString(indexed.cluster().epoch()).equals(outside.value("SELECT epoch FROM cleave.cluster"))) {
            throw new SqlError(
                    SqlState.LOCK_NOT_AVAILABLE, "cleave: waiting for a moment in which the map stays as it is");
        }
    }

    /** The rows of each node's query. */
    List<List<@Nullable String>> rows(UnaryOperator<String> queryFor) {
        Map<NodeSql, CompletableFuture<List<List<@Nullable String>>>> scans = new LinkedHashMap<>();
        for (String node : indexed.cluster().nodes()) {
            NodeSql sql = transaction.on(node);
            String query = queryFor.apply(node);
            scans.put(
                    sql,
                    CompletableFuture.supplyAsync(
                            () -> sql.rows(query),
                            scan -> THREADS.newThread(scan).start()));
        }
        CompletableFuture<?> all = CompletableFuture.allOf(scans.values().toArray(CompletableFuture<?>[]::new));
        try {
            while (!hasEnded(all)) {
                giveWay();
                scans.forEach((node, scan) -> {
                    if (scan.isDone()) {
                        scan.join();
                        // Or it would be taken for the transaction of a router that has stopped.
                        node.run("SELECT");
                    }
                });
            }
            return scans.values().stream().flatMap(scan -> scan.join().stream()).toList();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        } finally {
            if (!all.isDone()) {
                transaction.abort();
            }
        }
    }

    private void giveWay() {
        Pause.checkStop();
        if (outside.value(BLOCKED.formatted(
                        Integer.toUnsignedString(indexed.table().oid())))
                != null) {
            throw new SqlError(SqlState.LOCK_NOT_AVAILABLE, "cleave: waiting for DDL on table " + indexed.tableSql());
        }
    }

    private static boolean hasEnded(CompletableFuture<?> scans) {
        return scans.thenApply(unused -> true)
                .completeOnTimeout(false, LOOK_MILLIS, MILLISECONDS)
                .join();
    }
}
