package dev.cleave.transaction;

import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.node.NodeConnection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps a decider's advisory locks past its own COMMIT, or their next holder would read nodes that have yet to commit. */
final class AdvisoryLocks {
    /** Each lock as the end of a function's name and its arguments. */
    private static final String HELD = """
            SELECT CASE mode WHEN 'ShareLock' THEN '_shared' ELSE '' END,
                   CASE objsubid WHEN 1 THEN pg_catalog.quote_literal(classid::int8 << 32 | objid::int8) || '::int8'
                                 ELSE classid::int4 || ', ' || objid::int4 END
            FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid()""";

    private AdvisoryLocks() {}

    /** Holds them a second time, for the session, while the commit runs. Their holder never waits for that. */
    static void holdDuring(Participant decider, Runnable commit) {
        NodeConnection connection = decider.connection;
        List<List<@Nullable String>> locks = decider.holdsAdvisoryLocks ? connection.rows(HELD) : List.of();
        if (locks.isEmpty()) {
            commit.run();
            return;
        }
        try {
            connection.run(calls("lock", locks));
            commit.run();
        } finally {
            try {
                connection.dropDeferred();
                connection.run((connection.inTransaction() ? "ROLLBACK; " : "") + calls("unlock", locks));
            } catch (SqlError lost) {
                connection.close();
            }
        }
    }

    private static String calls(String verb, List<List<@Nullable String>> locks) {
        return locks.stream()
                .map(lock -> "SELECT pg_catalog.pg_advisory_%s%s(%s)".formatted(verb, lock.get(0), lock.get(1)))
                .collect(joining("; "));
    }
}
