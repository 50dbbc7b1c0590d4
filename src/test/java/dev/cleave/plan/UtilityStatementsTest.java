package dev.cleave.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.testing.TestCluster;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Utility statements through the router get one PostgreSQL's answers, and leave the nodes alike. */
class UtilityStatementsTest {
    private static TestCluster cluster;

    @BeforeAll
    static void start() {
        cluster = new TestCluster(3);
        cluster.setUp(
                """
                CREATE TABLE kinds (id serial PRIMARY KEY);
                CREATE TABLE things (k bigint, id serial, kind int REFERENCES kinds);
                CREATE TABLE plain (kind int REFERENCES kinds)""",
                "CALL cleave.replicate_table('kinds')",
                "CALL cleave.shard_table('things', 'k', 'tenant')",
                "INSERT INTO kinds VALUES (DEFAULT)",
                "INSERT INTO things (k, kind) SELECT k, 1 FROM generate_series(1, 20) k");
    }

    @AfterEach
    void nodesAgree() {
        assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    private static void assertSame(String... statements) {
        cluster.assertSameMessages(wire -> List.of(statements).forEach(wire::query));
    }

    @Test
    void truncates() {
        assertSame(
                "TRUNCATE kinds",
                "TRUNCATE kinds, things",
                "BEGIN",
                "TRUNCATE kinds, things, plain",
                "SELECT count(*) FROM things",
                "ROLLBACK",
                "BEGIN",
                "TRUNCATE kinds RESTART IDENTITY CASCADE",
                "INSERT INTO kinds VALUES (DEFAULT) RETURNING id",
                "INSERT INTO things (k, kind) VALUES (1, 1), (2, 1), (3, 1), (4, 1), (5, 1)",
                "SELECT count(DISTINCT id) FROM things",
                "ROLLBACK");
    }

    @Test
    void maintains() {
        assertSame(
                "VACUUM (ANALYZE) things, kinds",
                "ANALYZE",
                "REINDEX TABLE CONCURRENTLY kinds",
                "REINDEX DATABASE elsewhere",
                "CLUSTER kinds USING kinds_pkey",
                "CHECKPOINT",
                "LOCK things",
                "BEGIN",
                "LOCK things IN SHARE MODE",
                "VACUUM",
                "ROLLBACK",
                "DROP TABLE IF EXISTS missing",
                "ALTER TABLE things ADD");
    }

    @Test
    void keepsTemporaryAndMaterializedObjectsOnHome() {
        assertSame(
                "CREATE MATERIALIZED VIEW kept AS SELECT * FROM kinds",
                "CREATE UNIQUE INDEX CONCURRENTLY ON kept (id)",
                "CREATE VIEW over_kept AS TABLE kept",
                "CREATE FUNCTION count_kept() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM kept'",
                "GRANT SELECT ON over_kept, things TO PUBLIC",
                "REFRESH MATERIALIZED VIEW CONCURRENTLY kept",
                "SELECT count_kept()",
                "CREATE TEMP TABLE scratch (a int)",
                "CREATE TABLE lasting (a int)",
                "ALTER TABLE scratch ADD b serial",
                "ANALYZE scratch, things",
                "DROP TABLE scratch, lasting",
                "DROP MATERIALIZED VIEW kept CASCADE");
    }

    @Test
    void fillsNewColumnsFromOneClock() {
        assertSame(
                "BEGIN",
                "ALTER TABLE things ADD made timestamptz NOT NULL DEFAULT now()",
                "ALTER TABLE kinds ADD made timestamptz DEFAULT current_timestamp",
                "SELECT count(*) FROM things t JOIN kinds USING (made) WHERE made = now()",
                "COMMIT");
    }

    @Test
    void finishesAConcurrentIndexThatFailedOnOneNode() {
        long key = cluster.keyOn("n3");
        String create = "CREATE UNIQUE INDEX CONCURRENTLY ON things (k)";
        cluster.run("INSERT INTO things (k) VALUES (" + key + ")");
        assertThatThrownBy(() -> cluster.run(create)).hasMessageContaining("could not create unique index");
        cluster.run("DELETE FROM things WHERE kind IS NULL", create);
        String indexes = "SELECT indexrelid::regclass, indisvalid FROM pg_index WHERE indrelid = 'things'::regclass";
        cluster.nodes()
                .values()
                .forEach(node -> assertThat(node.rows(indexes)).containsExactly(List.of("things_k_idx", "t")));
        cluster.run("DROP INDEX CONCURRENTLY things_k_idx");
    }

    @Test
    void givesAllNodesOneVerifierAndTheSameDatabaseSettings() {
        String database = cluster.url().database();
        cluster.run(
                "CREATE USER ann PASSWORD 'pässword'",
                "ALTER ROLE ann IN DATABASE " + database + " SET work_mem = 64",
                "REINDEX DATABASE " + database);
        String state = "SELECT rolpassword || setconfig::text FROM pg_authid JOIN pg_db_role_setting ON setrole = oid";
        assertThat(cluster.nodes().values().stream()
                        .map(node -> node.value(state))
                        .distinct())
                .singleElement()
                .asString()
                .startsWith("SCRAM-SHA-256$")
                .endsWith("{work_mem=64}");
    }
}
