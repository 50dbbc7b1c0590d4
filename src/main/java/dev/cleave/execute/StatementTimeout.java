package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.session.Session;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Counts {@code statement_timeout} over all the steps of a statement. A node knows only of its own. */
final class StatementTimeout {
    private final Session session;
    private @Nullable Future<?> timer;

    /** Changes when a statement ends, so that a timer which has just fired spares the next. */
    private volatile Object statement = new Object();

    StatementTimeout(Session session) {
        this.session = session;
    }

    void start() {
        Duration limit = session.settings().timeout("statement_timeout");
        if (limit != null) {
            Object meant = statement;
            Runnable expire = () -> session.connections()
                    .cancel(
                            () -> meant.equals(statement),
                            new SqlError(SqlState.QUERY_CANCELED, "canceling statement due to statement timeout"));
            timer = session.client().channel().eventLoop().schedule(expire, limit.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    void stop() {
        if (timer != null) {
            statement = new Object();
            timer.cancel(false);
            timer = null;
        }
    }
}
