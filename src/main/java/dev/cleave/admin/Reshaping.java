package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static java.util.Objects.requireNonNull;

import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Link;
import dev.cleave.error.SqlError;
import dev.cleave.move.Errors;
import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A caller's wait for a reshape. Like ALTER TABLE, one that is cancelled before its commit does not happen. */
final class Reshaping {
    private record Status(boolean ended, String news) {}

    private static final Duration POLL = Duration.ofMillis(20);
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    /** The caller waits for one attempt at tidying up, but not for the locks that may have defeated it. */
    private static final String STATUS = """
            SELECT ended_at IS NOT NULL AND (NOT untidy OR remark IS NOT NULL),
              format('reshaping %%s: %%s', tables,
                coalesce(remark, format('%%s rows (%%s) sent', rows, pg_size_pretty(bytes)))),
              error_state, error, error_hint
            FROM cleave.reshape JOIN (SELECT id, tables FROM cleave.reshapes) named USING (id) WHERE id = %d""";

    private static final String CANCEL = """
            UPDATE cleave.reshape SET cancel_requested = true
            WHERE id = %d AND state NOT IN ('committing', 'done') RETURNING id""";

    private final Catalog catalog;
    private final Caller caller;
    private final long id;

    Reshaping(Catalog catalog, Caller caller, long id) {
        this.catalog = catalog;
        this.caller = caller;
        this.id = id;
    }

    /** Returns when every router has the new shapes. */
    void await() {
        try (Link home = new Link(catalog.url(HOME), PATIENCE, "SET synchronous_commit = on")) {
            for (Status status = status(home); !status.ended(); status = status(home)) {
                try {
                    caller.await(POLL, status.news());
                } catch (SqlError cancelled) {
                    if (home.value(CANCEL.formatted(id)) != null) {
                        throw cancelled;
                    }
                    break;
                }
            }
        }
        catalog.publish();
    }

    /** Throws the reshape's own error if it has ended with one. */
    private Status status(NodeSql home) {
        List<@Nullable String> row;
        try {
            row = home.rows(STATUS.formatted(id)).get(0);
        } catch (SqlError e) {
            if (!Errors.isOutage(e)) {
                throw e;
            }
            return new Status(false, "waiting for home: " + e.getMessage());
        }
        boolean ended = "t".equals(row.get(0));
        String state = row.get(2);
        if (ended && state != null) {
            throw new SqlError(state, requireNonNull(row.get(3))).with(SqlError.HINT, row.get(4));
        }
        return new Status(ended, requireNonNull(row.get(1)));
    }
}
