package dev.cleave.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.catalog.Catalog;
import dev.cleave.node.AdminConnection;
import dev.cleave.testing.Server;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows that another client carries off or deletes while a statement is on its way to them. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class VanishingRowsTest {
    private static final String ALL = "SELECT * FROM jobs ORDER BY id";
    private static final String MERGE = """
            SET ROLE sweeper;
            MERGE INTO jobs j USING (VALUES (3), (4), (9)) s (id) ON j.id = s.id
            WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.id, 7)""";

    private final TestCluster cluster = new TestCluster(3);
    private final long here;
    private final long there;
    private final long elsewhere;

    VanishingRowsTest() {
        cluster.setUp(
                "CREATE TABLE jobs (k bigint, id int, v int)",
                "CALL cleave.shard_table('jobs', 'k', 'tenant')",
                "CREATE ROLE sweeper",
                "GRANT SELECT, INSERT, DELETE ON jobs TO sweeper");
        cluster.run(
                """
                CREATE FUNCTION open_jobs(key bigint) RETURNS int LANGUAGE plpgsql AS $$
                DECLARE c refcursor := 'c'; job int;
                BEGIN OPEN c FOR SELECT id FROM jobs WHERE k = key FOR UPDATE; FETCH c INTO job; RETURN job; END $$""",
                """
                CREATE FUNCTION skip_job(key bigint) RETURNS int LANGUAGE plpgsql AS $$
                DECLARE c refcursor := 'c'; job int; BEGIN MOVE c; FETCH c INTO job; RETURN job; END $$""",
                "CALL cleave.route_function('open_jobs', 'key', 'tenant')",
                "CALL cleave.route_function('skip_job', 'key', 'tenant')");
        here = cluster.keyOn("n2");
        there = cluster.keyOn("home");
        elsewhere = cluster.keyOn("n3");
    }

    @BeforeEach
    void fill() {
        cluster.setUp(
                "DELETE FROM jobs", "INSERT INTO jobs SELECT %d, i, 0 FROM generate_series(1, 4) i".formatted(here));
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE jobs SET v = v + 1 WHERE k = %d AND id = 3",
                "UPDATE jobs SET v = v + 1 WHERE k = %d",
                "DELETE FROM jobs WHERE k = %d AND id = 3"
            })
    void aStatementOnOneNodeFindsTheRowThatWentAwayAndCameBack(String sql) {
        new Contest(cluster, carry(there), sql.formatted(here))
                .assertSame(carry(elsewhere) + carry(here) + "COMMIT", ALL);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "BEGIN; UPDATE jobs SET v = 1 WHERE k = %1$d AND id = 1; DELETE FROM jobs WHERE k = %1$d",
                "SELECT * FROM jobs WHERE k = %d AND id = 3 FOR UPDATE"
            })
    void oneThatCannotStartAgainFailsInstead(String waiting) {
        assertThat(new Contest(cluster, carry(there), waiting.formatted(here)).onCluster(carry(here) + "COMMIT", ALL))
                .contains("error 40001");
    }

    @Test
    void aLockingSubqueryStartsAgainIfItsRowIsCarriedAway() {
        String waiting =
                "WITH j AS (SELECT ARRAY[id] a FROM jobs WHERE id = 3 LIMIT 1 FOR UPDATE) SELECT max(a) FROM j";
        new Contest(cluster, carry(there), waiting).assertSame("COMMIT", ALL);
    }

    @Test
    void rowsThatOnlyPassEachOtherStopNobody() {
        cluster.setUp("UPDATE jobs SET k = %d WHERE id = 4".formatted(there));
        String waiting = "BEGIN; SELECT FROM jobs WHERE k = %1$d; DELETE FROM jobs WHERE k = %1$d AND id = 3";
        new Contest(cluster, carry(there), waiting.formatted(here))
                .assertSame("UPDATE jobs SET k = %d WHERE id = 4; COMMIT".formatted(here), ALL);
    }

    @Test
    void aCursorOnOneNodeDoesNotMissARowThatCameBack() {
        assertLaterPieceFails(
                wire -> wire.query(
                        "DECLARE c CURSOR FOR SELECT id FROM jobs WHERE k = %d FOR UPDATE; FETCH c".formatted(here)),
                carry(there) + carry(here),
                wire -> wire.query("FETCH ALL c"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"FETCH ALL c", "SELECT skip_job(%d)"})
    void norDoesACursorThatAFunctionHasOpened(String fetch) {
        assertLaterPieceFails(
                wire -> wire.query("SELECT open_jobs(%d)".formatted(here)),
                carry(there) + carry(here),
                wire -> wire.query(fetch.formatted(here)));
    }

    @Test
    void writersStayHeldWhileTheCarrierOutlastsItsRoutersHoldOnThem() {
        String frozen = "SELECT count(*) FROM cleave.freeze";
        String write = "UPDATE jobs SET v = v + 1 WHERE k = %d AND id = 3".formatted(here);
        List<AdminConnection> obstacles =
                cluster.nodes().values().stream().map(Server::connect).toList();
        try (Wire carrier = cluster.connect();
                Wire writer = cluster.connect();
                Catalog anotherRouter = Catalog.open(cluster.node("home").url())) {
            carrier.rows("BEGIN; " + carry(there) + carry(here));
            obstacles.forEach(node -> node.run("BEGIN; LOCK cleave.decisions IN SHARE MODE"));
            carrier.query("COMMIT").send();
            TestCluster.eventually(
                    "a part is prepared",
                    () -> cluster.nodes().values().stream()
                            .anyMatch(node -> node.value("SELECT 1 FROM pg_prepared_xacts") != null));
            cluster.node("home")
                    .run(
                            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity, cleave.freeze WHERE backend_xid = ddl::xid");
            anotherRouter.publish();
            assertThat(cluster.node("home").value(frozen)).isEqualTo("1");
            writer.query(write).send();
            obstacles.forEach(node -> node.run("ROLLBACK"));
            // On a slow machine, recovery rolls the stalled commit back.
            assertThat(carrier.answers()).containsAnyOf("COMMIT", "error 40001");
            assertThat(writer.answers()).contains("UPDATE 1");
        } finally {
            obstacles.forEach(AdminConnection::close);
        }
        cluster.judge().run(write);
        cluster.assertSame(ALL);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void norDoesAPortalMissACarriedRow(boolean oneNode) {
        String sql = "SELECT id FROM jobs " + (oneNode ? "WHERE k = " + here : "") + " FOR UPDATE";
        assertLaterPieceFails(
                wire -> wire.parse("", sql).bind("p", "").execute("p", 1).sync(),
                carry(there) + (oneNode ? carry(here) : ""),
                wire -> wire.execute("p", 0).sync());
    }

    @Test
    void aClientMayCarryRowsItselfBetweenThePieces() {
        cluster.setUp(carry(there), carry(here));
        cluster.assertSameMessages(wire -> wire.query("BEGIN")
                .parse("", "SELECT id FROM jobs ORDER BY id FOR UPDATE")
                .bind("p", "")
                .execute("p", 1)
                .sync()
                .query("UPDATE jobs SET k = %d WHERE id = 1".formatted(there))
                .execute("p", 0)
                .sync()
                .query("COMMIT"));
    }

    @Test
    void aMergeThatOnlyDeletesNeedsNoRightToUpdate() {
        cluster.assertSameMessages(wire -> wire.query(MERGE).query(ALL));
    }

    @ParameterizedTest
    @ValueSource(strings = {"DELETE FROM jobs WHERE id = 3", "UPDATE jobs SET id = 5 WHERE id = 3"})
    void suchAMergeFailsIfItLosesAMatch(String taking) {
        assertThat(new Contest(cluster, taking, MERGE).onCluster("COMMIT", ALL)).contains("error 40001");
    }

    @Test
    void suchAMergeFailsIfItLosesAMatchOnANodeThatItHasYetToReach() {
        cluster.setUp(carry(elsewhere));
        Contest contest =
                new Contest(cluster, "UPDATE jobs SET v = 1 WHERE id = 4; DELETE FROM jobs WHERE id = 3", MERGE);
        assertThat(contest.onCluster("COMMIT", ALL)).contains("error 40001");
    }

    @Test
    void suchAMergeWaitsForAMatchThatStays() {
        new Contest(cluster, "UPDATE jobs SET v = 1 WHERE id = 3", MERGE).assertSame("COMMIT", ALL);
    }

    private void assertLaterPieceFails(Consumer<Wire> first, String carrying, Consumer<Wire> rest) {
        try (Wire reader = cluster.connect()) {
            reader.rows("BEGIN");
            first.accept(reader);
            assertThat(reader.answers()).contains("row 1");
            cluster.run(carrying);
            rest.accept(reader);
            List<String> answers = reader.answers();
            reader.rows("ROLLBACK");
            assertThat(answers).contains("error 40001");
        }
    }

    private static String carry(long key) {
        return "UPDATE jobs SET k = %d WHERE id = 3; ".formatted(key);
    }
}
