package dev.cleave.transaction;

import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.AdminConnection;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Writes and row locks of several nodes, interleaved with a commit that adds one leg on n2 and one on n3. */
class TurnTest {
    private static final TestCluster CLUSTER = new TestCluster(3);
    private static final long ON_HOME = CLUSTER.keyOn("home");
    private static final long ON_N2 = CLUSTER.keyOn("n2");
    private static final long ON_N3 = CLUSTER.keyOn("n3");
    private static final String UPDATE = "UPDATE legs SET n = n + 1";
    private static final String TOUCHED = "SELECT count(*) FROM legs WHERE n = 1";
    private static final String MERGE = """
            MERGE INTO legs USING (SELECT * FROM accounts) a ON legs.account = a.account
            WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (a.account, 0, 0)""";

    /** Each counts the legs in its tag. */
    private static final List<String> WRITES = List.of(
            UPDATE,
            "UPDATE legs SET n = n + 1 FROM accounts a WHERE (a.account = legs.account) RETURNING n",
            "DELETE FROM legs WHERE batch = 0 OR batch = 7 -- all",
            MERGE,
            "WITH gone AS (DELETE FROM legs RETURNING *) INSERT INTO archive SELECT account, '7' FROM gone",
            "INSERT INTO archive SELECT account, batch FROM legs FOR UPDATE",
            "SELECT * FROM legs FOR UPDATE",
            "(SELECT * FROM legs) FOR UPDATE",
            "WITH l AS (SELECT n AS set FROM legs FOR UPDATE) SELECT * FROM l",
            "SELECT * FROM legs ORDER BY account FOR UPDATE",
            "SELECT * FROM legs ORDER BY account LIMIT 9 FOR UPDATE");

    @BeforeAll
    static void createTables() {
        CLUSTER.run(
                "CREATE TABLE legs (account bigint, batch int, n int, PRIMARY KEY (account, batch))",
                "CREATE TABLE accounts (account bigint PRIMARY KEY, balance int)",
                "CREATE TABLE archive (account bigint, batch int)",
                "CREATE TABLE parted (account bigint, part int) PARTITION BY LIST (part)",
                "CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1)",
                "CALL cleave.shard_table('legs', 'account', 'tenant')",
                "CALL cleave.shard_table('accounts', 'account', 'tenant')",
                "CALL cleave.shard_table('archive', 'account', 'tenant')",
                "CALL cleave.shard_table('parted', 'account', 'tenant')",
                "CALL cleave.rebalance()",
                "INSERT INTO accounts VALUES (%d, 10), (%d, 10), (%d, 10)".formatted(ON_HOME, ON_N2, ON_N3));
    }

    @BeforeEach
    void oneLegOnEachNode() {
        CLUSTER.nodes()
                .forEach((name, node) ->
                        node.run("DELETE FROM legs; DELETE FROM archive; INSERT INTO legs VALUES (%d, 0, 0)"
                                .formatted(CLUSTER.keyOn(name))));
    }

    @AfterEach
    void nothingIsLeft() {
        CLUSTER.assertQuiet();
        eventually(
                "the turns are over",
                () -> CLUSTER.nodes().values().stream().allMatch(node -> node.value("""
                        SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
                        WHERE locktype = 'advisory' AND application_name = 'cleave gate'""") == null));
    }

    @AfterAll
    static void stop() {
        CLUSTER.close();
    }

    @Test
    void aCommitThatComesWhileItWaitsOnOneNodeIsNotSeenOnTheNext() {
        for (String sql : WRITES) {
            oneLegOnEachNode();
            try (Wire writer = CLUSTER.connect();
                    AdminConnection obstacle = lockLegs("n2")) {
                writer.query(sql).send();
                awaitRowWait("n2");
                CLUSTER.run("INSERT INTO legs VALUES (%d, 7, 0), (%d, 7, 0)".formatted(ON_N2, ON_N3));
                obstacle.run("UPDATE legs SET n = 0 WHERE batch = 0; COMMIT");
                // One that has listed its rows starts again, and then sees all of that commit.
                assertThat(countOf(writer.answers())).as(sql).isEqualTo(sql.contains("LIMIT") ? 5 : 3);
            }
        }
    }

    @Test
    void aJoinSeesNoHalfOfATransfer() {
        try (Wire writer = CLUSTER.connect();
                AdminConnection obstacle = lockLegs("n2")) {
            writer.query("UPDATE legs SET n = balance FROM accounts a WHERE a.account = legs.account")
                    .send();
            awaitRowWait("n2");
            CLUSTER.run(
                    "UPDATE accounts SET balance = balance + CASE account WHEN %d THEN 5 ELSE -5 END WHERE account IN (%1$d, %d)"
                            .formatted(ON_N2, ON_N3));
            obstacle.run("ROLLBACK");
            assertThat(writer.answers()).contains("UPDATE 3");
        }
        assertThat(CLUSTER.run("SELECT sum(n) FROM legs")).containsExactly("30");
    }

    /** The router trusts the stamps, so it starts each write once in vain. */
    @Test
    void itWaitsForACommitThatIsHalfAppliedAndThenActsOnce() {
        for (String sql : WRITES) {
            oneLegOnEachNode();
            CLUSTER.run(TOUCHED, TOUCHED, TOUCHED);
            commitHalf();
            try (Wire writer = CLUSTER.connect()) {
                writer.query(sql).send();
                try {
                    awaitWait("n3", "relation = 'cleave.gate'::regclass");
                } finally {
                    CLUSTER.node("n3").run("COMMIT PREPARED 'half'");
                }
                assertThat(countOf(writer.answers())).as(sql).isEqualTo(5);
            }
            assertThat(CLUSTER.run("SELECT n FROM legs WHERE n > 1")).as(sql).isEmpty();
            assertThat(CLUSTER.run("SELECT count(*) FROM archive"))
                    .as(sql)
                    .containsExactly(sql.contains("archive") ? "5" : "0");
        }
    }

    @Test
    void aLaterNodeLocksNoRowBeforeItsTurnAndDoesNotTimeOut() {
        try (Wire writer = CLUSTER.connect();
                AdminConnection obstacle = lockLegs("n2")) {
            writer.rows("SET client_min_messages = error");
            writer.query(UPDATE).send();
            awaitRowWait("n2");
            assertThat(CLUSTER.node("n3").value("SELECT n FROM legs FOR UPDATE NOWAIT"))
                    .isEqualTo("0");
            obstacle.run("ROLLBACK");
            assertThat(writer.answers()).containsExactly("UPDATE 3", "ready I");
            writer.rows("SET lock_timeout = 20");
            assertThat(writer.query("UPDATE legs SET n = 5 WHERE account <> %d OR pg_sleep(0.1) IS NOT NULL"
                                    .formatted(ON_HOME))
                            .send()
                            .answers())
                    .containsExactly("UPDATE 3", "ready I");
        }
    }

    @Test
    void aPlanMayNeverAskForItsTurn() {
        try (Wire writer = CLUSTER.connect()) {
            for (String sql : List.of(
                    "DELETE FROM legs WHERE 1 = 0",
                    "DELETE FROM parted WHERE part = 2",
                    "DELETE FROM parted WHERE part = length(current_user)",
                    "WITH u AS (" + UPDATE + ") DELETE FROM archive WHERE false")) {
                assertThat(writer.query(sql).send().answers()).as(sql).containsExactly("DELETE 0", "ready I");
            }
        }
        assertThat(CLUSTER.run(TOUCHED)).containsExactly("3");
    }

    @Test
    void aWriteThatIsStoppedLeavesTheLaterNodesAlone() {
        try (Wire writer = CLUSTER.connect();
                AdminConnection obstacle = lockLegs("n2")) {
            writer.query(UPDATE).send();
            awaitRowWait("n2");
            writer.cancel();
            assertThat(writer.answers()).endsWith("error 57014", "ready I");
            writer.rows("BEGIN; SET LOCAL lock_timeout = 20; SAVEPOINT s");
            assertThat(writer.query(UPDATE).send().answers()).endsWith("error 55P03", "ready E");
            assertThat(CLUSTER.node("n3").value("SELECT xmax FROM legs")).isEqualTo("0");
            obstacle.run("ROLLBACK");
            writer.rows("ROLLBACK TO s; SET LOCAL lock_timeout = 0; " + UPDATE + "; COMMIT");
        }
        assertThat(CLUSTER.run(TOUCHED)).containsExactly("3");
    }

    @Test
    void aClientThatLeavesFreesItsTurns() {
        try (AdminConnection obstacle = lockLegs("n2")) {
            try (Wire writer = CLUSTER.connect()) {
                writer.query("BEGIN; " + UPDATE).send();
                awaitRowWait("n2");
            }
            obstacle.run("ROLLBACK");
        }
        assertThat(CLUSTER.run(UPDATE, TOUCHED)).endsWith("3");
    }

    @Test
    void aWriteFailsWholeIfTheRouterLosesItsTurns() {
        try (Wire writer = CLUSTER.connect();
                AdminConnection obstacle = lockLegs("n2")) {
            writer.rows("BEGIN; SELECT count(*) FROM legs");
            writer.query(UPDATE).send();
            awaitRowWait("n2");
            CLUSTER.node("n3")
                    .run(
                            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'cleave gate'");
            obstacle.run("ROLLBACK");
            assertThat(writer.answers()).endsWith("error 57P01", "ready E");
            writer.rows("ROLLBACK");
        }
        assertThat(CLUSTER.run(UPDATE, TOUCHED)).endsWith("3");
    }

    @Test
    void aWriteIsRepeatedIfAnotherSessionComesToHoldItsVeto() {
        try (Wire writer = CLUSTER.connect();
                AdminConnection obstacle = lockLegs("n2");
                AdminConnection other = CLUSTER.node("n3").connect()) {
            writer.query(UPDATE).send();
            awaitRowWait("n2");
            CompletableFuture<?> holds = inThread(() -> other.run("""
                    SELECT pg_advisory_lock(substring(query FROM 'await_turn\\(.*, (.*)\\)\\)')::bigint)
                    FROM pg_stat_activity WHERE wait_event = 'advisory'"""));
            awaitWait("n3", "locktype = 'advisory' AND mode = 'ExclusiveLock'");
            obstacle.run("ROLLBACK");
            assertThat(writer.answers()).containsExactly("UPDATE 3", "ready I");
            holds.join();
        }
        assertThat(CLUSTER.run(TOUCHED)).containsExactly("3");
    }

    @Test
    void aDeadlockThroughAWriteThatAwaitsItsTurnIsFound() {
        try (Wire bulk = CLUSTER.connect();
                Wire other = CLUSTER.connect()) {
            bulk.rows("BEGIN; " + UPDATE + " WHERE account = " + ON_N3);
            other.rows("BEGIN; " + UPDATE + " WHERE account = " + ON_N2);
            bulk.query(UPDATE).send();
            awaitRowWait("n2");
            assertThat(other.query(UPDATE + " WHERE account = " + ON_N3).send().answers())
                    .endsWith("error 40P01", "ready E");
            assertThat(bulk.answers()).contains("UPDATE 3");
            bulk.rows("ROLLBACK");
            other.rows("ROLLBACK");
        }
    }

    @Test
    void bulkWritesOfTwoRoutersNeitherDeadlockNorTearACommit() {
        int rounds = Integer.getInteger("cleave.transfers", 25);
        try (var second = CLUSTER.newRouter(options -> options)) {
            CompletableFuture<?> inserts = inThread(() -> {
                try (Wire wire = second.connect()) {
                    IntStream.rangeClosed(1, rounds)
                            .forEach(i -> wire.rows(
                                    "INSERT INTO legs VALUES (%d, %d, 0), (%d, %2$d, 0)".formatted(ON_N2, i, ON_N3)));
                }
            });
            List.of(CLUSTER.connect(), CLUSTER.connect(), second.connect()).stream()
                    .map(wire -> inThread(() -> {
                        try (wire) {
                            while (!inserts.isDone()) {
                                assertThat(countOf(wire.query(UPDATE).send().answers()))
                                        .isOdd();
                            }
                        }
                    }))
                    .toList()
                    .forEach(CompletableFuture::join);
            inserts.join();
        }
        assertThat(CLUSTER.run("SELECT batch FROM legs GROUP BY batch HAVING min(n) <> max(n)"))
                .isEmpty();
    }

    private static int countOf(List<String> answers) {
        assertThat(answers).noneMatch(line -> line.startsWith("error") || line.startsWith("notice"));
        String tag = answers.get(answers.size() - 2);
        return Integer.parseInt(tag.substring(tag.lastIndexOf(' ') + 1));
    }

    private static CompletableFuture<?> inThread(Runnable work) {
        return CompletableFuture.runAsync(work, task -> new Thread(task).start());
    }

    private static AdminConnection lockLegs(String node) {
        AdminConnection obstacle = CLUSTER.node(node).connect();
        obstacle.run("BEGIN; SELECT FROM legs FOR UPDATE");
        return obstacle;
    }

    /** Under a name that recovery leaves alone. */
    private static void commitHalf() {
        CLUSTER.node("n3").run("""
                BEGIN; INSERT INTO legs VALUES (%d, 7, 0); LOCK cleave.gate IN ROW EXCLUSIVE MODE;
                SELECT cleave.restamp(); PREPARE TRANSACTION 'half'""".formatted(ON_N3));
        CLUSTER.node("n2").run("INSERT INTO legs VALUES (%d, 7, 0); SELECT cleave.restamp()".formatted(ON_N2));
    }

    private static void awaitRowWait(String node) {
        awaitWait(node, "locktype = 'transactionid'");
    }

    private static void awaitWait(String node, String lock) {
        eventually(
                "a wait on " + node + " with " + lock,
                () -> CLUSTER.node(node).value("SELECT 1 FROM pg_locks WHERE NOT granted AND " + lock) != null);
    }
}
