package dev.cleave.torture;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.Jdbc;
import dev.cleave.node.NodeUrl;
import dev.cleave.torture.Anomaly.Kind;
import dev.cleave.torture.Operation.Outcome;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;

/** One thread's connection. It comes back after a loss, repeats nothing, and puts each operation in the history. */
final class Client implements AutoCloseable {
    /** No fault lasts nearly as long. */
    static final Duration PATIENCE = Duration.ofSeconds(60);

    /** The errors that say "try again" or "outcome unknown". */
    private static final Pattern EXCUSABLE = Pattern.compile("40001|40P01|0800[1367]|57P0[123]|55P03");

    private static final Duration AFTER_AN_OUTAGE = Duration.ofMillis(50);

    private final Supplier<NodeUrl> url;
    private final Set<String> refusals;
    private final History history;
    private final Random random;
    private final String protocol;
    private @Nullable Connection connection;
    private boolean delayed;
    private long successes;

    Client(Supplier<NodeUrl> url, Set<String> refusals, History history, long seed) {
        this.url = url;
        this.refusals = refusals;
        this.history = history;
        this.random = new Random(seed);
        this.protocol = random.nextInt(3) == 0 ? "simple" : "extended";
    }

    Random random() {
        return random;
    }

    long successes() {
        return successes;
    }

    /** So many different numbers below the bound. */
    List<Integer> pick(int count, int bound) {
        return random.ints(0, bound).distinct().limit(count).boxed().toList();
    }

    Operation transact(String kind, String isolation, Runnable work) {
        return run(kind, () -> {
            rows("BEGIN ISOLATION LEVEL " + isolation);
            try {
                work.run();
                rows("COMMIT");
            } catch (SqlError error) {
                rollBack();
                throw error;
            }
        });
    }

    /** Runs work that commits once, with its last statement. */
    Operation run(String kind, Runnable work) {
        long start = history.now();
        delayed = false;
        Operation operation;
        try {
            work.run();
            successes++;
            operation = new Operation(kind, start, history.now(), delayed ? Outcome.DELAYED : Outcome.COMMITTED, null);
        } catch (SqlError error) {
            boolean unknown = error.state().equals(SqlState.TRANSACTION_RESOLUTION_UNKNOWN);
            Outcome outcome = unknown ? Outcome.UNKNOWN : Outcome.FAILED;
            operation = new Operation(kind, start, history.now(), outcome, error.state());
            history.count(error);
            if (!EXCUSABLE.matcher(error.state()).matches() && !refusals.contains(error.state())) {
                history.report(Kind.ERROR, operation + ": " + error.getMessage());
            }
            if (error.state().matches("08...|57P..")) {
                LockSupport.parkNanos(AFTER_AN_OUTAGE.toNanos());
            }
        }
        if (operation.end() - start >= PATIENCE.toNanos()) {
            history.report(Kind.STUCK, operation + " did not end");
        }
        history.add(operation);
        return operation;
    }

    /** Only for the work of an operation. A lost connection reads as {@code 08007}, and any other error as certain. */
    List<List<String>> rows(String sql, Object... parameters) {
        if (connection == null) {
            connection = connect();
        }
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < parameters.length; i++) {
                statement.setObject(i + 1, parameters[i]);
            }
            List<List<String>> rows = statement.execute() ? rowsOf(statement.getResultSet()) : List.of();
            for (SQLWarning warning = statement.getWarnings(); warning != null; warning = warning.getNextWarning()) {
                delayed |= warning.getMessage().contains("only after recovery");
            }
            return rows;
        } catch (SQLException e) {
            SqlError error = Jdbc.error(e);
            boolean answered = e instanceof PSQLException reported
                    && reported.getServerErrorMessage() != null
                    && "ERROR".equals(error.field(SqlError.SEVERITY));
            if (answered) {
                throw error;
            }
            close();
            throw EXCUSABLE.matcher(error.state()).matches()
                    ? error.with(SqlError.STATE, SqlState.TRANSACTION_RESOLUTION_UNKNOWN)
                    : error;
        }
    }

    @Override
    public void close() {
        try {
            if (connection != null) {
                connection.abort(Runnable::run);
            }
        } catch (SQLException e) {
            throw Jdbc.error(e);
        } finally {
            connection = null;
        }
    }

    private Connection connect() {
        Connection opened = Jdbc.connect(url.get(), Map.of("preferQueryMode", protocol, "ApplicationName", "torture"));
        try {
            opened.setNetworkTimeout(Runnable::run, (int) PATIENCE.toMillis());
            return opened;
        } catch (SQLException e) {
            throw Jdbc.error(e);
        }
    }

    private void rollBack() {
        try {
            if (connection != null) {
                rows("ROLLBACK");
            }
        } catch (SqlError alsoLost) {
            close();
        }
    }

    private static List<List<String>> rowsOf(ResultSet result) throws SQLException {
        List<List<String>> rows = new ArrayList<>();
        while (result.next()) {
            List<String> row = new ArrayList<>();
            for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                row.add(result.getString(column));
            }
            rows.add(row);
        }
        return rows;
    }
}
