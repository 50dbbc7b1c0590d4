package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;

import dev.cleave.catalog.Catalog;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs the short transactions of one call beside the clients. Clients queue behind whoever waits for a lock, so a step
 * waits only for a moment. Then it lets go of everything, and is tried again later for as long as the caller waits.
 */
final class Steps implements AutoCloseable {
    /** The check for deadlocks also ends an autovacuum that is in the way, and must come before the timeout to do so. */
    static final String IMPATIENT = "SET LOCAL lock_timeout = '50ms'; SET LOCAL deadlock_timeout = '20ms'";

    private static final Set<String> BUSY = Set.of(SqlState.LOCK_NOT_AVAILABLE, SqlState.DEADLOCK_DETECTED);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(30);
    private static final int LONGEST_PAUSE_FACTOR = 10;

    private final AdminTransaction transaction;
    private final Caller caller;

    Steps(Catalog catalog, Caller caller) {
        this.transaction = new AdminTransaction(catalog, caller::tell);
        this.caller = caller;
    }

    /** Repeats an attempt that fails for a lock. It must hold none when it has failed. */
    static <T> T untilUnlocked(Caller caller, Supplier<T> attempt) {
        for (int failures = 1; ; failures++) {
            try {
                return attempt.get();
            } catch (SqlError e) {
                if (!BUSY.contains(e.state())) {
                    throw e;
                }
                caller.await(
                        FIRST_PAUSE.multipliedBy(Math.min(failures, LONGEST_PAUSE_FACTOR)),
                        e.getMessage().startsWith("cleave: ") ? e.getMessage() : "waiting for a lock");
            }
        }
    }

    void run(Consumer<ClusterSql> step) {
        call(sql -> {
            step.accept(sql);
            return true;
        });
    }

    <T> T call(Function<ClusterSql, T> step) {
        return read(sql -> {
            T result = step.apply(sql);
            transaction.commit();
            return result;
        });
    }

    /** What the step writes is rolled back. */
    <T> T read(Function<ClusterSql, T> step) {
        return untilUnlocked(caller, () -> {
            try {
                return step.apply(new Attempt());
            } finally {
                transaction.rollBack();
            }
        });
    }

    /** Keeps DDL, the mover's changes of owner and other calls out until the step ends. */
    static NodeSql lockSchema(ClusterSql sql) {
        NodeSql home = sql.on(HOME);
        // No client's query or write queues behind this lock, so it is worth a longer wait.
        home.run("SET LOCAL lock_timeout = '1s'; CALL cleave.lock_schema(); " + IMPATIENT);
        return home;
    }

    @Override
    public void close() {
        transaction.close();
    }

    private final class Attempt implements ClusterSql {
        private final Set<String> joined = new HashSet<>();

        @Override
        public NodeSql on(String node) {
            NodeSql connection = transaction.on(node);
            if (joined.add(node)) {
                connection.run(IMPATIENT);
            }
            return connection;
        }

        @Override
        public void notice(String message) {
            caller.tell(message);
        }
    }
}
