package dev.cleave.router;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.Settings;
import dev.cleave.session.Session;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Ends the session of a client that stays idle for longer than its settings allow. Only the router can tell that. */
final class IdleTimeout {
    private final Session session;
    private final Consumer<SqlError> dismiss;
    private @Nullable Future<?> timer;

    IdleTimeout(Session session, Consumer<SqlError> dismiss) {
        this.session = session;
        this.dismiss = dismiss;
    }

    /** This is the hot path. */
    void start(boolean inTransaction) {
        Duration limit = session.settings()
                .timeout(inTransaction ? Settings.IDLE_IN_TRANSACTION_TIMEOUT : Settings.IDLE_SESSION_TIMEOUT);
        if (limit != null) {
            timer = session.client()
                    .channel()
                    .eventLoop()
                    .schedule(() -> dismiss.accept(expiry(inTransaction)), limit.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    void stop() {
        if (timer != null) {
            timer.cancel(false);
            timer = null;
        }
    }

    private static SqlError expiry(boolean inTransaction) {
        return inTransaction
                ? new SqlError(
                        SqlState.IDLE_IN_TRANSACTION_TIMEOUT,
                        "terminating connection due to idle-in-transaction timeout")
                : new SqlError(SqlState.IDLE_SESSION_TIMEOUT, "terminating connection due to idle-session timeout");
    }
}
