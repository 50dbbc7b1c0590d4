package dev.cleave.drivers;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.cleave.node.NodeUrl;
import dev.cleave.testing.TestCluster;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Types;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** pgjdbc behind HikariCP sees the same through the router as on one PostgreSQL, under each of its ways to send. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class JdbcTest {
    private static final String INSERT =
            "INSERT INTO orders (tenant, id, product, status, history, total, placed) VALUES (?, ?, 1, ?, ?, ?, ?)";

    private final TestCluster cluster = Orders.cluster();

    @AfterAll
    void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "prepareThreshold=5",
                "prepareThreshold=-1",
                "reWriteBatchedInserts=true&autosave=conservative",
                "preferQueryMode=simple"
            })
    void seesWhatItWouldOnOnePostgreSql(String options) throws SQLException, IOException {
        cluster.setUp("TRUNCATE orders");
        List<String> expected = work(cluster.judge().url(), options);
        assertThat(expected).contains("23505").hasSizeGreaterThan(100);
        assertThat(work(cluster.url(), options)).containsExactlyElementsOf(expected);
    }

    private static List<String> work(NodeUrl server, String options) throws SQLException, IOException {
        List<String> seen = new ArrayList<>();
        try (HikariDataSource pool = new HikariDataSource()) {
            pool.setJdbcUrl("jdbc:postgresql://%s/%s?%s".formatted(server.addresses(), server.database(), options));
            pool.setUsername(server.user());
            pool.setPassword(server.password());
            pool.setMaximumPoolSize(2);
            pool.setAutoCommit(false);
            pool.setSchema("public");
            try (Connection writer = pool.getConnection();
                    Connection reader = pool.getConnection()) {
                writeInBatches(writer, seen);
                copy(writer, seen);
                reader.commit();
                reader.setReadOnly(true);
                read(reader, seen);
                describe(reader.getMetaData(), seen);
            }
        }
        return seen;
    }

    private static void writeInBatches(Connection db, List<String> seen) throws SQLException {
        try (PreparedStatement insert = db.prepareStatement(INSERT)) {
            for (int id = 0; id < 60; id++) {
                add(insert, id);
            }
            seen.add(Arrays.toString(insert.executeBatch()));
            Savepoint before = db.setSavepoint();
            try {
                add(insert, 60);
                add(insert, 7);
                insert.executeBatch();
            } catch (BatchUpdateException duplicate) {
                seen.add(duplicate.getSQLState());
                db.rollback(before);
            }
        }
        try (PreparedStatement update = db.prepareStatement(
                "UPDATE orders SET total = total + 1 WHERE tenant = ? AND id < 20", new String[] {"tenant"})) {
            for (int tenant = 0; tenant < 12; tenant++) {
                update.setLong(1, tenant);
                update.addBatch();
            }
            seen.add(Arrays.toString(update.executeBatch()));
            note(update.getGeneratedKeys(), seen);
        }
        db.commit();
    }

    private static void add(PreparedStatement insert, int id) throws SQLException {
        insert.setLong(1, id % 12);
        insert.setInt(2, id);
        insert.setObject(3, id % 2 == 0 ? "paid" : "sent", Types.OTHER);
        insert.setArray(4, insert.getConnection().createArrayOf("status", new String[] {"new", null, "paid"}));
        insert.setBigDecimal(5, BigDecimal.valueOf(id * 101L, 2));
        insert.setObject(6, OffsetDateTime.parse("2026-03-01T10:00:00+02:00").plusDays(id));
        insert.addBatch();
    }

    private static void copy(Connection db, List<String> seen) throws SQLException, IOException {
        CopyManager copy = db.unwrap(PGConnection.class).getCopyAPI();
        seen.add("copied "
                + copy.copyIn(
                        "COPY orders (tenant, id, status) FROM STDIN",
                        new StringReader("1\t101\tsent\n2\t102\tnew\n3\t103\tnew\n")));
        StringWriter out = new StringWriter();
        copy.copyOut("COPY (SELECT * FROM orders WHERE id > 55 ORDER BY id) TO STDOUT CSV HEADER", out);
        seen.add(out.toString());
        db.commit();
    }

    private static void read(Connection db, List<String> seen) throws SQLException {
        try (PreparedStatement one = db.prepareStatement("SELECT * FROM orders WHERE tenant = ? ORDER BY id");
                PreparedStatement all = db.prepareStatement(
                        "SELECT status, count(*), avg(total) FROM orders WHERE id > ? GROUP BY 1 ORDER BY 1");
                Statement paged = db.createStatement()) {
            paged.setFetchSize(7);
            ResultSet pages = paged.executeQuery(
                    "SELECT o.*, name FROM orders o JOIN products p ON p.id = product ORDER BY total, o.id");
            pages.next();
            for (int tenant = 0; tenant < 12; tenant++) {
                one.setLong(1, tenant);
                note(one.executeQuery(), seen);
                all.setInt(1, tenant);
                note(all.executeQuery(), seen);
            }
            note(pages, seen);
            ResultSetMetaData columns = one.executeQuery().getMetaData();
            seen.add(columns.getColumnTypeName(5) + columns.isNullable(4) + columns.getTableName(1));
        }
    }

    private static void describe(DatabaseMetaData database, List<String> seen) throws SQLException {
        note(database.getTables(null, "public", "%", new String[] {"TABLE"}), seen);
        note(database.getColumns(null, "public", "orders", "%"), seen);
        note(database.getPrimaryKeys(null, "public", "orders"), seen);
        note(database.getImportedKeys(null, "public", "orders"), seen);
        note(database.getUDTs(null, "public", "st%", null), seen);
        seen.add(database.getDatabaseProductVersion() + database.getDefaultTransactionIsolation());
    }

    private static void note(ResultSet rows, List<String> seen) throws SQLException {
        try (rows) {
            while (rows.next()) {
                List<String> row = new ArrayList<>();
                for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                    row.add(rows.getString(column));
                }
                seen.add(row.toString());
            }
        }
    }
}
