package dev.cleave.router;

import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.testing.TestCluster;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An advisory lock is taken on home, where it excludes the clients of all routers, or it is refused. */
class AdvisoryLocksTest {
    private static final TestCluster CLUSTER = new TestCluster(3);
    private static final TestRouter OTHER = CLUSTER.newRouter(UnaryOperator.identity());
    private static final long N2 = CLUSTER.keyOn("n2");
    private static final long N3 = CLUSTER.keyOn("n3");
    private static final String LOCKS = """
            SELECT classid, objid, objsubid, mode FROM pg_locks WHERE locktype = 'advisory' ORDER BY 1, 2, 3, 4""";

    @BeforeAll
    static void createTables() {
        CLUSTER.setUp("""
                CREATE TABLE jobs (id bigint PRIMARY KEY, runs int DEFAULT 0);
                CREATE TABLE guarded (id bigint);
                CREATE TABLE tally (n int);
                CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql
                  AS 'BEGIN PERFORM pg_advisory_xact_lock(NEW.id); RETURN NEW; END';
                CREATE TRIGGER t BEFORE INSERT OR UPDATE ON guarded FOR EACH ROW EXECUTE FUNCTION guard();
                CREATE FUNCTION take(id bigint) RETURNS boolean LANGUAGE sql AS 'SELECT pg_try_advisory_lock(id)';
                CREATE FUNCTION routed(id bigint) RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(id)';
                CREATE FUNCTION dynamic(id bigint) RETURNS boolean LANGUAGE plpgsql
                  AS $$ BEGIN EXECUTE 'SELECT pg_advisory_lock(' || id || ')'; RETURN true; END $$""");
        CLUSTER.setUp(
                "CALL cleave.shard_table('jobs', 'id', 'tenant')",
                "CALL cleave.shard_table('guarded', 'id', 'tenant')",
                "CALL cleave.route_function('routed', 'id', 'tenant')",
                "CALL cleave.mark_local('dynamic')",
                "INSERT INTO jobs SELECT generate_series(1, 20)",
                "INSERT INTO tally VALUES (0)");
    }

    @AfterAll
    static void stop() {
        OTHER.close();
        CLUSTER.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT pg_advisory_lock(1), pg_advisory_lock_shared(1, 2), pg_try_advisory_xact_lock_shared(-3)",
                "SELECT pg_advisory_lock(1), pg_advisory_lock(1), pg_advisory_unlock(1), pg_advisory_unlock(2)",
                "SELECT take(id) FROM jobs WHERE id = #2",
                "SELECT dynamic(7)",
                "SELECT id FROM jobs WHERE id IN (#2, #3) AND pg_try_advisory_xact_lock(id) ORDER BY id",
                "SELECT id, pg_try_advisory_lock(id) FROM jobs ORDER BY id LIMIT 2",
                """
                WITH rows AS MATERIALIZED (SELECT id FROM jobs ORDER BY id LIMIT 10)
                SELECT id FROM jobs WHERE id IN (
                  SELECT id FROM rows WHERE pg_try_advisory_lock(('x' || substr(md5(id::text), 1, 16))::bit(64)::bigint)
                  LIMIT 1)""",
                """
                WITH RECURSIVE walk AS (
                  SELECT (j).*, pg_try_advisory_lock((j).id) AS locked FROM (SELECT j FROM jobs j ORDER BY id LIMIT 1) t
                  UNION ALL
                  SELECT (j).*, pg_try_advisory_lock((j).id) FROM (
                    SELECT (SELECT j FROM jobs j WHERE id > walk.id ORDER BY id LIMIT 1) AS j
                    FROM walk WHERE walk.id IS NOT NULL LIMIT 1) t)
                SELECT id FROM walk WHERE locked LIMIT 3""",
                "INSERT INTO guarded VALUES (#2), (#3)",
            })
    void homeHoldsWhatOneServerWould(String statement) {
        String sql = expand(statement);
        try (Wire client = CLUSTER.connect();
                Wire judge = Wire.connect(CLUSTER.judge().url())) {
            assertThat(client.rows("BEGIN; " + sql)).isEqualTo(judge.rows("BEGIN; " + sql));
            assertThat(CLUSTER.node("home").rows(LOCKS)).isNotEmpty();
            assertLocksAsTheJudge();
            for (String next : List.of("COMMIT", "DISCARD ALL")) {
                client.rows(next);
                judge.rows(next);
                assertLocksAsTheJudge();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT routed(#2)",
                "UPDATE guarded SET id = id WHERE id = #2",
                "UPDATE jobs SET runs = 1 WHERE id = #2 AND dynamic(id)",
                "DELETE FROM jobs WHERE pg_try_advisory_xact_lock(id)",
                "SELECT pg_advisory_lock(1668048246, 1)",
                "SELECT pg_try_advisory_xact_lock(109317141329509::bigint)",
            })
    void isRefusedWhereItCouldNotExclude(String sql) {
        assertThatThrownBy(() -> CLUSTER.run(expand(sql))).hasMessageStartingWith("cleave:");
    }

    @Test
    void excludesTheClientsOfAnotherRouter() {
        try (Wire rival = OTHER.connect()) {
            try (Wire holder = CLUSTER.connect()) {
                holder.rows("SELECT pg_advisory_lock_shared(5)");
                assertThat(rival.value("SELECT pg_try_advisory_xact_lock_shared(5), pg_try_advisory_xact_lock(5)"))
                        .isEqualTo("t|f");
            }
            eventually(
                    "the lock goes",
                    () -> rival.value("SELECT pg_try_advisory_xact_lock(5)").equals("t"));
        }
    }

    /** Home takes part by its lock alone, as a writer that can prepare, and as one that must decide. */
    @ParameterizedTest
    @ValueSource(strings = {"SELECT 1", "UPDATE tally SET n = n + 1", "NOTIFY done"})
    void theNextHolderSeesAllOfTheCommit(String onHome) {
        CLUSTER.setUp("UPDATE jobs SET runs = 0");
        int rounds = Integer.getInteger("samples", 15);
        CompletableFuture<Void> rival = CompletableFuture.runAsync(() -> count(OTHER.connect(), onHome, rounds));
        count(CLUSTER.connect(), onHome, rounds);
        rival.join();
        assertThat(CLUSTER.run(expand("SELECT runs FROM jobs WHERE id IN (#2, #3)")))
                .containsExactly("" + 2 * rounds, "" + 2 * rounds);
        assertThat(CLUSTER.node("home").rows(LOCKS)).isEmpty();
        CLUSTER.setUp("UPDATE jobs SET runs = 0");
    }

    /** Reads and then writes, which loses an update unless the lock keeps others out. */
    private static void count(Wire wire, String onHome, int rounds) {
        try (wire) {
            for (int i = 0; i < rounds; i++) {
                int runs = Integer.parseInt(wire.rows(expand("""
                        BEGIN; SELECT pg_advisory_xact_lock(-9), pg_advisory_xact_lock_shared(-1, -2);
                        SELECT runs FROM jobs WHERE id = #3""")).get(1));
                wire.rows(expand(
                        "%s; UPDATE jobs SET runs = %d WHERE id IN (#2, #3); COMMIT".formatted(onHome, runs + 1)));
            }
        }
    }

    private static void assertLocksAsTheJudge() {
        assertThat(CLUSTER.node("home").rows(LOCKS)).isEqualTo(CLUSTER.judge().rows(LOCKS));
        assertThat(CLUSTER.node("n2").rows(LOCKS)).isEmpty();
        assertThat(CLUSTER.node("n3").rows(LOCKS)).isEmpty();
    }

    private static String expand(String sql) {
        return sql.replace("#2", "" + N2).replace("#3", "" + N3);
    }
}
