package dev.cleave.node;

import dev.cleave.error.SqlError;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyManager;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Field;
import org.postgresql.core.Query;
import org.postgresql.core.ResultCursor;
import org.postgresql.core.ResultHandlerBase;
import org.postgresql.core.Tuple;

/**
 * A blocking connection to one node as the role in its URL, for Cleave's own work. Each call is one simple query, and
 * so one transaction unless its SQL says BEGIN. One thread uses it at a time.
 */
public final class AdminConnection implements CopySql, AutoCloseable {
    /** Limits and defaults that the database sets for its applications must not cut Cleave's own work short. */
    private static final String SETTINGS = "-c statement_timeout=0 -c lock_timeout=0 -c idle_session_timeout=0"
            + " -c idle_in_transaction_session_timeout=0 -c default_transaction_isolation=read\\ committed";

    private final NodeUrl url;
    private final BaseConnection connection;

    private AdminConnection(NodeUrl url) {
        this.url = url;
        connection = Jdbc.connect(url, Map.of("ApplicationName", "cleave admin", "options", SETTINGS));
    }

    public static AdminConnection open(NodeUrl url) {
        return new AdminConnection(url);
    }

    public NodeUrl url() {
        return url;
    }

    @Override
    public List<List<@Nullable String>> rows(String sql) {
        LastRows last = new LastRows();
        Jdbc.execute(connection, sql, last);
        return last.rows.stream().map(Jdbc::values).toList();
    }

    @Override
    public CopyManager copying() throws SQLException {
        return connection.getCopyAPI();
    }

    @Override
    public SqlError failure(SQLException e) {
        return error(e);
    }

    /** For notifications. {@link #error} translates what it throws. */
    public Connection jdbc() {
        return connection;
    }

    public static SqlError error(SQLException e) {
        return Jdbc.error(e);
    }

    /** Rolls back a transaction that is still open. Never fails, even if the server is gone. */
    @Override
    public void close() {
        try {
            connection.close();
        } catch (SQLException alreadyLost) {
            connection.getQueryExecutor().abort();
        }
    }

    private static final class LastRows extends ResultHandlerBase {
        private List<Tuple> rows = List.of();

        @Override
        public void handleResultRows(Query query, Field[] fields, List<Tuple> tuples, @Nullable ResultCursor cursor) {
            rows = tuples;
        }

        @Override
        public void handleWarning(SQLWarning notice) {
            // Nobody is there to read the notices of Cleave's own SQL.
        }
    }
}
