package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.session.Session;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Counts {@code statement_timeout} over all the steps of a statement. A node knows only of its own. */
final class StatementTimeout {
    private static final Pattern SHOWN = Pattern.compile("(\\d+)(ms|s|min|h|d)");
    private static final Map<String, TimeUnit> UNITS = Map.of(
            "ms", TimeUnit.MILLISECONDS,
            "s", TimeUnit.SECONDS,
            "min", TimeUnit.MINUTES,
            "h", TimeUnit.HOURS,
            "d", TimeUnit.DAYS);

    private final Session session;
    private @Nullable Future<?> timer;

    /** Changes when a statement ends, so that a timer which has just fired spares the next. */
    private volatile Object statement = new Object();

    StatementTimeout(Session session) {
        this.session = session;
    }

    void start() {
        Matcher setting = SHOWN.matcher(session.settings().values().getOrDefault("statement_timeout", "0"));
        if (setting.matches()) {
            Object meant = statement;
            Runnable expire = () -> session.connections()
                    .cancel(
                            () -> meant.equals(statement),
                            new SqlError(SqlState.QUERY_CANCELED, "canceling statement due to statement timeout"));
            timer = session.client()
                    .channel()
                    .eventLoop()
                    .schedule(expire, Long.parseLong(setting.group(1)), UNITS.get(setting.group(2)));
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
