package dev.cleave.admin;

import static dev.cleave.testing.Backstage.errorOf;
import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Backend;
import dev.cleave.wire.Encoding;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Each test starts with a full table in a keyspace that lies wholly on home. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class GrowingTest {
    private static final String SUMS = "SELECT count(*), sum(id), count(DISTINCT n) FROM items";

    /** Far too slow to end, so the moves stay open until they are cancelled. */
    private static final String CRAWL = "max_rate => '1kB'";

    private final TestCluster cluster = new TestCluster(3);

    @BeforeEach
    void fill() {
        cluster.setUp(
                "CREATE TABLE items (id bigint PRIMARY KEY, n serial, pad text)",
                "INSERT INTO items (id, pad) SELECT i, repeat('x', 100) FROM generate_series(1, 12000) i",
                "CALL cleave.create_keyspace('item', 'bigint')",
                "CALL cleave.shard_table('items', 'id', 'item')");
    }

    @AfterEach
    void nothingIsLost() {
        cluster.run("CALL cleave.cancel_move()");
        awaitCleanUp();
        cluster.assertSame(SUMS);
        assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
        cluster.setUp("DROP TABLE items", "CALL cleave.drop_keyspace('item')");
        cluster.node("home").run("TRUNCATE cleave.move");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void aRebalanceDoesWhatThePlanSaidAndThenNothing() {
        String columns = "SELECT keyspace, first_token, last_token, source, target FROM cleave.";
        List<String> plan = cluster.run(columns + "rebalance_plan");
        try (Wire direct = Wire.connect(cluster.node("home").url(), Map.of("application_name", "reports"))) {
            direct.rows("SELECT");
            assertThat(call("rebalance(max_rate => 'unlimited', parallel => 2)"))
                    .contains("connected to home directly", "stay there: reports as postgres from 127.0.0.1\n")
                    .contains("planned 2 moves", "2 of 2 moves made")
                    .doesNotContain("error");
        }
        assertThat(cluster.run(columns + "moves")).hasSize(2).isEqualTo(plan);
        assertThat(cluster.run("SELECT bool_and(rows BETWEEN 3900 AND 4100 AND rate > 0) FROM cleave.moves"))
                .containsExactly("t");
        assertThat(cluster.run("SELECT * FROM cleave.rebalance_plan")).isEmpty();
        assertThat(call("rebalance()")).contains("nothing needs to move");
        cluster.setUp("INSERT INTO items (id) SELECT generate_series(-30, -1)");
    }

    @Test
    void onePartitionMovesAndOnlyOnce() {
        assertThat(call("move_partition('item', 42, 'n3')")).doesNotContain("error");
        assertThat(cluster.run("SELECT cleave.node_of('item', 42)")).containsExactly("n3");
        assertThat(cluster.run("SELECT slots FROM cleave.partitions WHERE keyspace = 'item' AND node = 'n3'"))
                .containsExactly("1");
        assertThat(call("move_partition('item', '42', 'n3')")).contains("nothing needs to move");
        String id = cluster.run("SELECT id FROM cleave.moves").get(0);
        assertThat(call("cancel_move(" + id + ")")).contains("55000", "already changed the owner");
    }

    @Test
    void movesOutliveTheirCallerAndHoldUpTheNextUntilCancelled() {
        try (Wire first = start("rebalance(" + CRAWL + ")")) {
            awaitState("copying");
            first.cancel();
            assertThat(outcome(first)).contains("error 57014");
        }
        assertThat(call("rebalance(wait => false)")).contains("55006", "earlier moves");
        try (Wire second = start("rebalance()")) {
            awaitNotice(second, "waiting for earlier moves");
            cluster.run("CALL cleave.cancel_move()");
            assertThat(outcome(second)).contains("2 of 2 moves made");
        }
        assertThat(cluster.run("SELECT count(*) FROM cleave.moves WHERE state = 'cancelled'"))
                .containsExactly("2");
    }

    @Test
    void aCallerHearsThatItsMoveWasCancelledEvenAcrossARestartOfHome() {
        try (Wire caller = start("rebalance(" + CRAWL + ")")) {
            awaitState("copying");
            cluster.node("home").crash();
            cluster.node("home").start();
            eventually(
                    "the router is back",
                    () -> !call("cancel_move(wait => false)").contains("error"));
            assertThat(outcome(caller)).contains("error 57014", "was cancelled");
        }
    }

    @Test
    void aCallerHearsWhyItsMoveFailed() {
        cluster.node("n2").run("ALTER TABLE items ADD CONSTRAINT picky CHECK (id < 0)");
        assertThat(call("rebalance()")).contains("error 55000", "to node \"n2\" failed", "picky");
        cluster.node("n2").run("ALTER TABLE items DROP CONSTRAINT picky");
    }

    @Test
    void straysAreNeitherCountedNorMeasuredNorMisplaced() {
        cluster.run("CALL cleave.rebalance()");
        awaitCleanUp();
        // With no mover in office, the last step of the clean-up can be taken back.
        String token = cluster.node("home")
                .value("UPDATE cleave.election SET token = token + 1, lease_until = 'infinity' RETURNING token");
        cluster.node("home").run("CALL cleave.raise_token(" + token + ")");
        cluster.node("home").run("""
                UPDATE cleave.move SET state = 'cleaning', ended_at = NULL;
                ALTER TABLE items DISABLE TRIGGER "Cleave_guard";
                INSERT INTO items SELECT i, 0, repeat('x', 100) FROM generate_series(1, 12000) i ON CONFLICT DO NOTHING;
                ALTER TABLE items ENABLE ALWAYS TRIGGER "Cleave_guard";""");
        cluster.run("COMMENT ON TABLE items IS 'in a new epoch'");
        try {
            assertThat(cluster.run("SELECT sum(rows) FROM cleave.row_counts() WHERE table_name = 'items'"))
                    .containsExactly("12000");
            assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
            assertThat(cluster.run("SELECT * FROM cleave.rebalance_plan")).isEmpty();
            assertThat(cluster.node("home").value("SELECT count(*) FROM items")).isEqualTo("12000");
        } finally {
            cluster.node("home").run("UPDATE cleave.election SET lease_until = now()");
        }
    }

    @Test
    void planningWaitsForALongTransactionWithoutAskingForItsLock() {
        try (Wire writer = cluster.connect()) {
            writer.rows("BEGIN; UPDATE items SET pad = 'y' WHERE id = 1");
            try (Wire caller = start("rebalance()")) {
                awaitNotice(caller, "which uses public.items");
                cluster.run("SET lock_timeout = 1", "UPDATE items SET pad = 'z' WHERE id = 2");
                writer.rows("COMMIT");
                assertThat(outcome(caller)).contains("2 of 2 moves made");
            }
        }
    }

    @Test
    void aLargeTableIsMeasuredByASample() {
        cluster.run("CREATE TABLE large (id bigint, pad text) WITH (fillfactor = 10)");
        cluster.run("INSERT INTO large SELECT i / 3, repeat('x', 67) FROM generate_series(1, 80000) i");
        cluster.run("CALL cleave.shard_table('large', 'id')");
        assertThat(cluster.run("""
                        SELECT pg_relation_size('large') > 8192 * 8192, round(sum(bytes), -5)
                        FROM cleave.sample_keys('default_bigint', '{(,)}', '{}', 100)""")).containsExactly("t|8000000");
        cluster.run("DROP TABLE large", "CALL cleave.drop_keyspace('default_bigint')");
    }

    @Test
    void badCallsAreNamedAndPlanNothing() {
        Map.ofEntries(
                        Map.entry("rebalance(by => NULL)", "22023"),
                        Map.entry("rebalance(by => 'luck')", "22023"),
                        Map.entry("rebalance(max_rate => 'fast')", "22023"),
                        Map.entry("rebalance(max_rate => '0')", "22023"),
                        Map.entry("rebalance(max_rate => '1e30TB')", "22023"),
                        Map.entry("rebalance(max_rate => NULL)", "22023"),
                        Map.entry("rebalance(parallel => 0)", "22023"),
                        Map.entry("rebalance(wait => NULL)", "22023"),
                        Map.entry("move_partition('none', 1, 'n2')", "42704"),
                        Map.entry("move_partition('item', 1, 'n9')", "42704"),
                        Map.entry("move_partition('item', 'one', 'n2')", "22P02"),
                        Map.entry("cancel_move(12345)", "42704"),
                        Map.entry("drain_node('n9')", "42704"),
                        Map.entry("remove_node('home')", "0A000"),
                        Map.entry("remove_node('n2')", "55006"),
                        Map.entry("alter_node('n2', weight => 'NaN')", "22023"),
                        Map.entry("alter_node('home', url => 'postgresql://127.0.0.1')", "0A000"))
                .forEach((call, state) -> assertThat(call(call)).as(call).contains("error " + state));
        for (String call : List.of("rebalance()", "drain_node('n2')", "move_partition('item', 1, 'n2')")) {
            assertThat(errorOf(() -> cluster.run("BEGIN", "CALL cleave." + call))
                            .state())
                    .isEqualTo("25001");
        }
        cluster.run("ALTER TABLE items ADD CONSTRAINT by_n EXCLUDE (n WITH =)");
        assertThat(call("rebalance()")).contains("error 0A000", "by_n");
        assertThat(cluster.run("SELECT * FROM cleave.moves")).isEmpty();
        assertThat(cluster.node("home").value("SELECT count(*) FROM cleave.own_trigger"))
                .isEqualTo("0");
    }

    private Wire start(String call) {
        return cluster.connect().query("CALL cleave." + call).send();
    }

    private String call(String call) {
        try (Wire wire = start(call)) {
            return outcome(wire);
        }
    }

    /** The notices and the error that are still to come, a message a line. */
    private static String outcome(Wire wire) {
        StringBuilder lines = new StringBuilder();
        for (Backend message = wire.receive(); message.type() != Backend.READY; message = wire.receive()) {
            if (message.type() == Backend.ERROR || message.type() == Backend.NOTICE) {
                lines.append(message.type() == Backend.ERROR ? "error " : "notice ");
                lines.append(message.error(Encoding.UTF8)).append('\n');
            }
        }
        return lines.toString();
    }

    private static void awaitNotice(Wire wire, String part) {
        for (String answer = wire.answer(); !answer.contains(part); answer = wire.answer()) {
            assertThat(answer).doesNotStartWith("ready").isNotEqualTo("closed");
        }
    }

    private void awaitState(String state) {
        eventually(state, () -> cluster.run("SELECT state FROM cleave.moves").contains(state));
    }

    private void awaitCleanUp() {
        eventually(
                "all moves end",
                () -> cluster.run("SELECT FROM cleave.moves WHERE ended_at IS NULL")
                        .isEmpty());
    }
}
