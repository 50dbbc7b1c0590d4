package dev.cleave.transaction;

import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A transaction's modes, constraints and timeouts, whichever nodes have joined it. */
class CharacteristicsTest {
    private static final TestCluster CLUSTER = new TestCluster(3);
    private static final long ON_N2 = CLUSTER.keyOn("n2");
    private static final long ON_N3 = CLUSTER.keyOn("n3");
    private static final String IDLE = "SET idle_in_transaction_session_timeout = ";

    private static final List<String> CONTROL = List.of(
            "BEGIN",
            "BEGIN READ ONLY",
            "START TRANSACTION READ WRITE, DEFERRABLE",
            "BEGIN ISOLATION LEVEL READ UNCOMMITTED",
            "COMMIT",
            "COMMIT AND CHAIN",
            "ROLLBACK AND CHAIN",
            "SAVEPOINT s",
            "RELEASE s",
            "ROLLBACK TO s",
            "SET TRANSACTION READ ONLY",
            "SET TRANSACTION READ WRITE",
            "SET TRANSACTION NOT DEFERRABLE",
            "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED",
            "SET transaction_read_only = on",
            "SET transaction_read_only = perhaps",
            "SET default_transaction_read_only = on",
            "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
            "SET CONSTRAINTS ALL IMMEDIATE",
            "SET CONSTRAINTS ALL DEFERRED",
            "SET CONSTRAINTS once IMMEDIATE",
            "SET CONSTRAINTS known DEFERRED",
            "SHOW transaction_read_only",
            "SHOW transaction_isolation",
            "SHOW transaction_deferrable");

    @BeforeAll
    static void createTables() {
        CLUSTER.setUp(
                "CREATE TABLE kinds (id int PRIMARY KEY)",
                "CALL cleave.replicate_table('kinds')",
                """
                CREATE TABLE legs (account bigint, n int, kind int CONSTRAINT known REFERENCES kinds DEFERRABLE,
                  CONSTRAINT once UNIQUE (account, n) DEFERRABLE INITIALLY DEFERRED)""",
                "CALL cleave.shard_table('legs', 'account', 'tenant')");
    }

    @AfterAll
    static void stop() {
        CLUSTER.close();
    }

    @Test
    void randomSessionsGetTheJudgesAnswers() {
        List<String> work = List.of(
                insert(ON_N2, "NULL"),
                insert(ON_N3, "NULL"),
                insert(ON_N3, "1"),
                "INSERT INTO kinds VALUES (1)",
                "DELETE FROM legs",
                "SELECT count(*) FROM legs",
                "SELECT current_setting('transaction_read_only'), count(*) FROM legs WHERE account = " + ON_N2);
        List<String> failures = new ArrayList<>();
        for (int seed = 0; seed < Integer.getInteger("samples", 25); seed++) {
            Random random = new Random(seed);
            List<String> script = new ArrayList<>(List.of(CONTROL.get(random.nextInt(4))));
            for (int i = 0; i < 12; i++) {
                List<String> choice = random.nextInt(3) == 0 ? work : CONTROL;
                script.add(choice.get(random.nextInt(choice.size())));
            }
            try (Wire router = CLUSTER.connect();
                    Wire judge = Wire.connect(CLUSTER.judge().url())) {
                for (int i = 0; i < script.size(); i++) {
                    List<String> found = outcome(router, script.get(i));
                    List<String> wanted = outcome(judge, script.get(i));
                    if (!found.equals(wanted)) {
                        failures.add(
                                String.join("; ", script.subList(0, i + 1)) + " gave " + found + ", not " + wanted);
                        break;
                    }
                }
                for (Wire wire : List.of(router, judge)) {
                    wire.rows("ROLLBACK; BEGIN READ WRITE; DELETE FROM legs; DELETE FROM kinds; COMMIT");
                }
            }
        }
        assertThat(failures).isEmpty();
    }

    @Test
    void whatWasWrittenBeforeReadOnlyCommits() {
        for (String readOnly : List.of(
                "SET TRANSACTION READ ONLY",
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY",
                "SAVEPOINT s; SET transaction_read_only = on",
                "SELECT set_config('transaction_read_only', 'on', true)",
                "COMMENT ON TABLE legs IS 'two'; SET TRANSACTION READ ONLY",
                "ALTER TABLE kinds ADD extra int; ALTER TABLE kinds DROP extra; BEGIN READ ONLY")) {
            CLUSTER.assertSameMessages(wire -> List.of(
                            "BEGIN",
                            insert(ON_N2, "NULL"),
                            insert(ON_N3, "NULL"),
                            "SET CONSTRAINTS ALL IMMEDIATE",
                            readOnly,
                            "COMMIT AND CHAIN",
                            "SHOW transaction_read_only",
                            "COMMIT",
                            "DELETE FROM legs")
                    .forEach(wire::query));
        }
    }

    @Test
    void aDeferredConstraintWaitsBeforeItsCommitHoldsOthers() {
        String carry = "UPDATE legs SET account = %d WHERE account = %d AND n = 5; ";
        CLUSTER.run("INSERT INTO legs VALUES (%d, 5)".formatted(ON_N2));
        try (Wire rival = CLUSTER.connect();
                Wire carrier = CLUSTER.connect()) {
            rival.rows("BEGIN; SET LOCAL lock_timeout = '5s'; " + insert(ON_N2, "NULL"));
            carrier.rows(
                    "BEGIN; " + carry.formatted(ON_N3, ON_N2) + carry.formatted(ON_N2, ON_N3) + insert(ON_N2, "NULL"));
            carrier.query("COMMIT").send();
            eventually(
                    "the constraint waits",
                    () -> CLUSTER.node("n2").value("SELECT 1 FROM pg_locks WHERE NOT granted") != null);
            rival.rows("INSERT INTO legs VALUES (%d, 6); ROLLBACK".formatted(ON_N2));
            assertThat(carrier.answers()).containsExactly("COMMIT", "ready I");
        } finally {
            CLUSTER.run("DELETE FROM legs");
        }
    }

    @Test
    void aChainKeepsItsModesThroughNewDefaultsAndErrors() {
        CLUSTER.assertSame(
                "BEGIN DEFERRABLE",
                "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE READ ONLY",
                "COMMIT AND CHAIN",
                "SELECT 1 / 0",
                "ROLLBACK AND CHAIN",
                "SHOW transaction_isolation",
                "SHOW transaction_deferrable",
                "DELETE FROM legs",
                "COMMIT",
                "SHOW transaction_isolation");
    }

    @Test
    void aNodeDoesNotTimeOutWhileTheClientIsBusyOnAnother() {
        String pause = "SELECT pg_sleep(0.7) FROM legs WHERE account = " + ON_N3;
        CLUSTER.assertSameMessages(wire -> wire.query("BEGIN; " + IDLE + "'500ms'")
                .query(insert(ON_N2, "NULL"))
                .query(insert(ON_N3, "NULL"))
                .query(pause)
                .query("SHOW idle_in_transaction_session_timeout")
                .query("SELECT count(*) FROM legs")
                .query("ROLLBACK"));
    }

    @Test
    void anIdleClientTimesOutWhetherOrNotANodeHasJoined() {
        assertDismissed("25P03", Map.of("idle_in_transaction_session_timeout", "100"), "BEGIN");
        assertDismissed("25P03", Map.of(), "BEGIN; " + insert(ON_N2, "NULL") + "; " + IDLE + 100);
        assertDismissed("25P03", Map.of("idle_in_transaction_session_timeout", "100"), "BEGIN; SELECT 1 / 0");
        assertDismissed("57P05", Map.of(), "SET idle_session_timeout = 100");
        CLUSTER.assertQuiet();
    }

    @Test
    void lockTimeoutHoldsOnANodeThatJoinsLater() {
        try (Wire holder = CLUSTER.connect();
                Wire client = CLUSTER.connect()) {
            holder.rows("BEGIN; LOCK legs");
            client.rows("BEGIN; SET LOCAL lock_timeout = 20; SAVEPOINT s");
            for (String sql : List.of(insert(ON_N3, "NULL"), "SELECT count(*) FROM legs", "DELETE FROM legs")) {
                assertThat(client.query(sql).answers()).endsWith("error 55P03", "ready E");
                client.rows("ROLLBACK TO s");
            }
        }
    }

    @Test
    void lockTimeoutEndsAWaitInTheRouterForDdl() {
        try (AdminConnection ddl = CLUSTER.node("home").connect();
                Wire client = CLUSTER.connect()) {
            client.rows("SET lock_timeout = 20");
            CLUSTER.node("home").run("""
                    INSERT INTO cleave.freeze (tables, reads, ddl) VALUES (ARRAY['legs'::regclass::oid], 'REPLANNED', '%s');
                    SELECT cleave.raise_epoch()""".formatted(ddl.value("BEGIN; SELECT pg_current_xact_id()")));
            eventually(
                    "a read is held, and gives up",
                    () -> client.showingMessages()
                            .query("SELECT FROM legs")
                            .answers()
                            .contains("error 55P03 canceling statement due to lock timeout"));
        }
    }

    private static void assertDismissed(String state, Map<String, String> startup, String sql) {
        for (NodeUrl url : List.of(CLUSTER.judge().url(), CLUSTER.url())) {
            try (Wire client = Wire.connect(url, startup)) {
                client.query(sql).answers();
                assertThat(List.of(client.answer(), client.answer())).containsExactly("error " + state, "closed");
            }
        }
    }

    /** How far a failing statement got is no part of its answer. */
    private static List<String> outcome(Wire wire, String sql) {
        List<String> answers = wire.query(sql).answers();
        boolean failed = answers.stream().anyMatch(answer -> answer.startsWith("error"));
        return failed ? answers.subList(answers.size() - 2, answers.size()) : answers;
    }

    private static String insert(long account, String kind) {
        return "INSERT INTO legs VALUES (%d, 1, %s)".formatted(account, kind);
    }
}
