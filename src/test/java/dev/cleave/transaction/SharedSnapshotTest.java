package dev.cleave.transaction;

import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.AdminConnection;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Formats;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Statements of several steps under READ COMMITTED. Each is stopped at its first row of {@code checking}, while another
 * client moves money, and must then answer as one PostgreSQL does that is stopped in the same place.
 */
class SharedSnapshotTest {
    private static final TestCluster CLUSTER = new TestCluster(3);
    private static final long ON_HOME = CLUSTER.keyOn("home");
    private static final long ON_N2 = CLUSTER.keyOn("n2");
    private static final long ON_N3 = CLUSTER.keyOn("n3");
    private static final String WAITING =
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted";
    private static final String TOTAL =
            "SELECT (SELECT sum(held(balance)) FROM checking) + (SELECT sum(balance) FROM savings)";
    private static final String JOINED =
            "SELECT sum(held(c.balance)) + sum(s.balance) FROM checking c JOIN savings s ON s.partner = c.partner";
    private static final String WITH_PLAIN = "SELECT sum(held(balance)) + (SELECT cash FROM till) FROM checking";

    @BeforeAll
    static void createTables() {
        for (String table : List.of("checking", "savings", "report")) {
            CLUSTER.setUp(
                    "CREATE TABLE %s (id bigint PRIMARY KEY, partner int, balance int, day date)".formatted(table),
                    "CALL cleave.shard_table('%s', 'id', 'tenant')".formatted(table));
        }
        CLUSTER.setUp(
                "CREATE TABLE till AS SELECT 100 AS cash",
                "INSERT INTO checking VALUES (%d, 1, 100), (%d, 2, 100), (%d, 3, 100)".formatted(ON_HOME, ON_N2, ON_N3),
                "INSERT INTO savings VALUES (%d, 2, 100), (%d, 3, 100), (%d, 1, 100)".formatted(ON_HOME, ON_N2, ON_N3),
                "CREATE FUNCTION held(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n; END'",
                "CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0)");
        // Behind the router's back, which would keep a function with such a lock on home.
        String waits = """
                CREATE OR REPLACE FUNCTION held(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE
                AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN n; END'""";
        CLUSTER.run("CREATE MATERIALIZED VIEW total AS " + TOTAL + " AS n");
        CLUSTER.judge().run("CREATE MATERIALIZED VIEW total AS " + TOTAL + " AS n");
        CLUSTER.nodes().values().forEach(node -> node.run("SET session_replication_role = replica; " + waits));
        CLUSTER.judge().run(waits);
    }

    @AfterEach
    void nothingIsLeftOpen() {
        CLUSTER.assertQuiet();
        CLUSTER.setUp("DELETE FROM report");
    }

    @AfterAll
    static void stop() {
        CLUSTER.close();
    }

    static Stream<Arguments> statements() {
        String written = "BEGIN; UPDATE savings SET balance = balance + 1 WHERE id = " + ON_N2;
        String report = "SELECT id, balance, day FROM report ORDER BY id";
        return Stream.of(
                        List.of(TOTAL),
                        List.of(JOINED),
                        List.of("COPY (" + TOTAL + ") TO STDOUT"),
                        List.of("COPY (SELECT held(balance) FROM checking) TO STDOUT"),
                        List.of(WITH_PLAIN),
                        List.of(TOTAL + " WHERE now() > '2000-01-01'"),
                        List.of("SELECT held(balance) FROM checking UNION ALL SELECT balance FROM savings ORDER BY 1"),
                        List.of(
                                "SELECT id FROM savings WHERE balance = (SELECT max(held(balance)) FROM checking) ORDER BY 1"),
                        List.of("INSERT INTO report (id, balance) SELECT 1, (" + TOTAL + ")", report),
                        List.of(
                                "INSERT INTO report SELECT id, NULL, held(balance), '2026-01-02' FROM checking",
                                report),
                        List.of("WITH gone AS (DELETE FROM report RETURNING balance) " + TOTAL
                                + " + (SELECT count(*) FROM gone)"),
                        List.of("REFRESH MATERIALIZED VIEW total", "TABLE total"),
                        List.of("DECLARE c CURSOR WITH HOLD FOR " + WITH_PLAIN, "FETCH ALL c"),
                        List.of("CREATE TEMP TABLE copied AS " + WITH_PLAIN, "TABLE copied"))
                .flatMap(script -> Stream.of(Arguments.of("SELECT", script), Arguments.of(written, script)));
    }

    @ParameterizedTest
    @MethodSource("statements")
    void aTransferBetweenTwoStepsShowsInNeither(String opening, List<String> script) {
        CLUSTER.setUp("UPDATE checking SET balance = 100", "UPDATE savings SET balance = 100");
        try (Wire client = CLUSTER.connect();
                Wire other = CLUSTER.connect();
                Wire judged = Wire.connect(CLUSTER.judge().url());
                Wire otherJudged = Wire.connect(CLUSTER.judge().url())) {
            assertThat(interleave(client, other, CLUSTER.node("home").connect(), opening, script))
                    .isEqualTo(interleave(judged, otherJudged, CLUSTER.judge().connect(), opening, script))
                    .noneMatch(answer -> answer.startsWith("error"));
        }
    }

    @Test
    void aStepGetsTheClientsParametersInATransaction() {
        String sql = """
                SELECT c.id, s.id, $2::text, $3::positive, $4::int[] FROM checking c JOIN savings s ON s.partner = c.partner
                WHERE c.balance > $1 AND s.balance > $1 AND c.partner = ANY ($4) AND $5::date IS NULL ORDER BY 1""";
        CLUSTER.assertSameMessages(wire -> wire.query("BEGIN")
                .run(sql, Formats.BINARY, "1", "it's \\ $1", "3", "{1,3}", null)
                .parse("", sql)
                .bind("paged", "", "1", "", "3", "{1,2,3}", null)
                .execute("paged", 1)
                .run(TOTAL, Formats.TEXT)
                .execute("paged", 5)
                .sync()
                .query("TRUNCATE report; ROLLBACK"));
    }

    @Test
    void aStatementThatWaitedForATruncationSeesTheNewRows() {
        for (String opening : List.of("SELECT", "BEGIN")) {
            try (Wire reader = CLUSTER.connect();
                    Wire writer = CLUSTER.connect()) {
                writer.rows("BEGIN; TRUNCATE report; INSERT INTO report SELECT * FROM savings");
                reader.rows(opening);
                reader.query("SELECT count(*) FROM checking c JOIN report r ON r.partner = c.partner")
                        .send();
                eventually(
                        "the reader waits",
                        () -> CLUSTER.nodes().values().stream()
                                .anyMatch(node -> !node.rows("SELECT FROM pg_locks WHERE NOT granted")
                                        .isEmpty()));
                writer.rows("COMMIT");
                assertThat(reader.answers()).contains("row 3");
            }
        }
    }

    private static List<String> interleave(
            Wire client, Wire other, AdminConnection obstacle, String opening, List<String> script) {
        try (obstacle) {
            client.rows(opening);
            obstacle.run("SELECT pg_advisory_lock(7)");
            script.forEach(client::query);
            client.send();
            eventually("the statement waits", () -> !"0".equals(obstacle.value(WAITING)));
            other.rows("""
                    BEGIN;
                    UPDATE checking SET balance = balance - 30 WHERE id = %d;
                    UPDATE checking SET balance = balance + 5 WHERE id = %d;
                    UPDATE savings SET balance = balance + 15 WHERE id = %2$d;
                    UPDATE till SET cash = cash + 10;
                    COMMIT""".formatted(ON_HOME, ON_N3));
            // One that only a single node knows of.
            other.rows("""
                    UPDATE checking SET balance = balance - 1 WHERE id = %d;
                    UPDATE savings SET balance = balance + 1 WHERE id = %1$d""".formatted(ON_HOME));
        }
        List<String> answers = client.answers();
        client.rows("ROLLBACK");
        return answers;
    }
}
