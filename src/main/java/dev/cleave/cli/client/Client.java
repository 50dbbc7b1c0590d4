package dev.cleave.cli.client;

import dev.cleave.error.SqlError;
import dev.cleave.node.Jdbc;
import dev.cleave.node.NodeSql;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Field;
import org.postgresql.core.Oid;
import org.postgresql.core.Query;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.ResultCursor;
import org.postgresql.core.ResultHandlerBase;
import org.postgresql.core.TransactionState;
import org.postgresql.core.Tuple;
import org.postgresql.util.PSQLWarning;

/** One connection, whose notices are passed on as they arrive. */
public final class Client implements AutoCloseable {
    private static final Set<Integer> NUMBERS =
            Set.of(Oid.INT2, Oid.INT4, Oid.INT8, Oid.FLOAT4, Oid.FLOAT8, Oid.NUMERIC, Oid.OID, Oid.MONEY);

    private final BaseConnection connection;
    private final QueryExecutor executor;
    private final Consumer<SqlError> notices;

    private Client(BaseConnection connection, Consumer<SqlError> notices) {
        this.connection = connection;
        this.executor = connection.getQueryExecutor();
        this.notices = notices;
    }

    public static Client open(NodeUrl url, Consumer<SqlError> notices) {
        return new Client(Jdbc.connect(url, Map.of("ApplicationName", "cleave")), notices);
    }

    /** Runs one statement, and holds its rows in memory. */
    public Result run(String sql) {
        Answer answer = new Answer();
        Jdbc.execute(connection, sql, answer);
        return new Result(answer.table, answer.tag);
    }

    /** For code that reads a node's catalog. NULL is empty here too. */
    public NodeSql asNode() {
        return sql -> run(sql).rows().stream()
                .<List<@Nullable String>>map(ArrayList::new)
                .toList();
    }

    /** Runs a COPY FROM STDIN, and returns the number of rows. */
    public long copyIn(String sql, InputStream data) throws IOException {
        try {
            return connection.getCopyAPI().copyIn(sql, data);
        } catch (SQLException e) {
            throw Jdbc.error(e);
        } finally {
            passOn(executor.getWarnings());
        }
    }

    /** Runs a COPY TO STDOUT, with one write for each row, and returns their number. */
    public long copyOut(String sql, OutputStream data) throws IOException {
        try {
            return connection.getCopyAPI().copyOut(sql, data);
        } catch (SQLException e) {
            throw Jdbc.error(e);
        } finally {
            passOn(executor.getWarnings());
        }
    }

    /** Cancels the running statement, if there is one. Any thread may call it. */
    public void cancel() {
        try {
            executor.sendQueryCancel();
        } catch (SQLException e) {
            throw Jdbc.error(e);
        }
    }

    /** A router makes up the process id that it announces at login, since no one server process is the client's. */
    public boolean isToRouter() {
        return run("SELECT pg_catalog.to_regnamespace('cleave') IS NOT NULL AND pg_catalog.pg_backend_pid() <> "
                        + executor.getBackendPID())
                .value()
                .equals("t");
    }

    public boolean hasStandardStrings() {
        return executor.getStandardConformingStrings();
    }

    public boolean isInTransaction() {
        return executor.getTransactionState() != TransactionState.IDLE;
    }

    public boolean isClosed() {
        return executor.isClosed();
    }

    @Override
    public void close() {
        executor.close();
    }

    private void passOn(@Nullable SQLWarning warnings) {
        for (SQLWarning warning = warnings; warning != null; warning = warning.getNextWarning()) {
            if (warning instanceof PSQLWarning notice && notice.getServerErrorMessage() != null) {
                notices.accept(Jdbc.error(notice.getServerErrorMessage()));
            }
        }
    }

    private final class Answer extends ResultHandlerBase {
        private @Nullable Table table;
        private String tag = "";

        @Override
        public void handleResultRows(Query query, Field[] fields, List<Tuple> tuples, @Nullable ResultCursor cursor) {
            List<Table.Column> columns = Arrays.stream(fields)
                    .map(field -> new Table.Column(field.getColumnLabel(), NUMBERS.contains(field.getOID())))
                    .toList();
            table = new Table(columns, tuples.stream().map(Answer::values).toList());
        }

        @Override
        public void handleCommandStatus(String status, long updateCount, long insertOid) {
            tag = status;
        }

        @Override
        public void handleWarning(SQLWarning warning) {
            passOn(warning);
        }

        private static List<String> values(Tuple tuple) {
            return Jdbc.values(tuple).stream()
                    .map(value -> value == null ? "" : value)
                    .toList();
        }
    }
}
