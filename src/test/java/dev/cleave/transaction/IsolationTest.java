package dev.cleave.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.error.SqlError;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import dev.cleave.sql.Quote;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** REPEATABLE READ and SERIALIZABLE, with another client's commits between their statements. */
class IsolationTest {
    private static final TestCluster CLUSTER = new TestCluster(3);
    private static final long ON_HOME = CLUSTER.keyOn("home");
    private static final long ON_N2 = CLUSTER.keyOn("n2");
    private static final long ON_N3 = CLUSTER.keyOn("n3");
    private static final String REPEATABLE = "BEGIN ISOLATION LEVEL REPEATABLE READ";
    private static final String SERIALIZABLE = "BEGIN ISOLATION LEVEL SERIALIZABLE";

    @BeforeAll
    static void createTables() {
        CLUSTER.setUp(
                "CREATE TABLE account (id bigint PRIMARY KEY, balance int)",
                "CALL cleave.shard_table('account', 'id', 'tenant')",
                "INSERT INTO account VALUES (%d, 100), (%d, 100), (%d, 100)".formatted(ON_HOME, ON_N2, ON_N3),
                "CREATE TABLE rate AS SELECT 1 AS id, 5 AS percent",
                "ALTER TABLE rate ADD PRIMARY KEY (id)",
                "CALL cleave.replicate_table('rate')",
                "CREATE TABLE memo AS SELECT 1 AS n");
    }

    @AfterEach
    void nothingIsLeftOpen() {
        CLUSTER.assertQuiet();
        CLUSTER.run("UPDATE account SET balance = 100", "UPDATE rate SET percent = 5", "UPDATE memo SET n = 1");
    }

    @AfterAll
    static void stop() {
        CLUSTER.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                REPEATABLE,
                REPEATABLE + " READ ONLY; SET LOCAL work_mem = '5MB'; SAVEPOINT s",
                "BEGIN; SET LOCAL work_mem = '5MB'; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                REPEATABLE + "; LOCK account IN ACCESS SHARE MODE",
                REPEATABLE + "; SAVEPOINT s; LOCK account IN ACCESS SHARE MODE",
                REPEATABLE + "; SELECT count(*) FROM account; COMMIT AND CHAIN",
                "SET default_transaction_isolation = 'repeatable read'|BEGIN"
            })
    void theFirstQueryFixesWhatEveryNodeShows(String opening) {
        try (Wire reader = CLUSTER.connect()) {
            List.of(opening.split("\\|")).forEach(reader::rows);
            transfer(10);
            CLUSTER.run("UPDATE memo SET n = 3");
            assertThat(reader.value(balanceOf(ON_N2))).isEqualTo("90");
            transfer(20);
            CLUSTER.run("UPDATE rate SET percent = 6", "UPDATE memo SET n = 2");
            assertThat(reader.value(balanceOf(ON_N3))).isEqualTo("110");
            assertThat(reader.value("SELECT sum(balance) || ' ' || max(balance) FROM account"))
                    .isEqualTo("300 110");
            assertThat(reader.value("SELECT percent + n FROM rate, memo")).isEqualTo("8");
            reader.rows("COMMIT");
            assertThat(reader.value(balanceOf(ON_N3))).isEqualTo("130");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "LOCK memo",
                "LOCK rate",
                "LOCK rate; SET TRANSACTION READ ONLY",
                "NOTIFY a; LOCK memo; SET LOCAL ROLE NONE"
            })
    void anExclusiveLockMayComeBeforeTheFirstQuery(String locking) {
        try (Wire reader = CLUSTER.connect()) {
            // The router then takes its stamps to last, and is wrong.
            CLUSTER.run("TABLE account", "TABLE account", "TABLE account");
            reader.rows(REPEATABLE + "; " + locking);
            transfer(10);
            assertThat(reader.value(balanceOf(ON_N2))).isEqualTo("90");
            transfer(20);
            assertThat(reader.value("SELECT sum(balance) || ' ' || max(balance) FROM account"))
                    .isEqualTo("300 110");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"LOCK rate; RESET ALL", "SAVEPOINT s; RESET search_path; LOCK rate"})
    void noSnapshotIsUsedThatANodeTookOutsideTheGate(String opening) {
        try (Wire reader = CLUSTER.connect()) {
            reader.rows(REPEATABLE + "; " + opening);
            assertFails("0A000", reader, "TABLE account");
        }
    }

    /** The first misses the second's memo, so it comes before it. Yet the last sees the second's rate without the first's. */
    @Test
    void serializableWritersOfReplicatedTablesFormNoCycleThroughAnotherNode() {
        for (NodeUrl url : List.of(CLUSTER.judge().url(), CLUSTER.url())) {
            try (Wire first = Wire.connect(url);
                    Wire second = Wire.connect(url);
                    Wire last = Wire.connect(url)) {
                first.rows(SERIALIZABLE + "; SELECT * FROM memo");
                second.rows(SERIALIZABLE + "; UPDATE memo SET n = 2; INSERT INTO rate VALUES (2, 2); COMMIT");
                last.rows(SERIALIZABLE + "; SELECT FROM account WHERE id = " + ON_N2);
                List<String> answers = new ArrayList<>(first.query("UPDATE rate SET percent = 6 WHERE id = 1; COMMIT")
                        .answers());
                answers.addAll(last.query("SELECT * FROM rate; COMMIT").answers());
                second.rows("DELETE FROM rate WHERE id = 2");
                assertThat(answers).containsOnlyOnce("error 40001");
            }
        }
    }

    @Test
    void aWriteOverALaterCommitFails() {
        try (Wire client = CLUSTER.connect()) {
            client.rows(REPEATABLE + "; SELECT 1");
            transfer(10);
            assertFails("40001", client, add(ON_N3, 1));
        }
    }

    @Test
    void writesSeveralNodesAndSeesItsOwnWrites() {
        try (Wire client = CLUSTER.connect()) {
            client.rows(REPEATABLE + "; SAVEPOINT s; " + add(ON_N3, 50) + "; ROLLBACK TO s");
            client.rows(add(ON_N2, 1) + "; " + add(ON_N3, 2) + "; UPDATE rate SET percent = 7");
            CLUSTER.run(add(ON_HOME, 4));
            assertThat(client.value("SELECT sum(balance) FROM account")).isEqualTo("303");
            client.rows("COMMIT");
            assertThat(client.value("SELECT sum(balance * percent) FROM account, rate"))
                    .isEqualTo("2149");
        }
    }

    @Test
    void transactionsOfOneKeyShareTheirHoldOnOtherNodes() {
        List<Wire> clients = List.of(CLUSTER.connect(), CLUSTER.connect(), CLUSTER.connect(), CLUSTER.connect());
        try {
            clients.forEach(client -> client.rows(REPEATABLE + "; " + balanceOf(ON_N2)));
            assertThat(CLUSTER.node("n3").rows("""
                            SELECT DISTINCT application_name FROM pg_stat_activity
                            WHERE state = 'idle in transaction' AND datname = current_database()""")).hasSize(1).asString().contains("cleave admin");
        } finally {
            clients.forEach(Wire::close);
        }
    }

    @Test
    void aLostSnapshotFailsOnlyWhatNeedsIt() {
        try (Wire reader = CLUSTER.connect()) {
            reader.rows(REPEATABLE + "; " + balanceOf(ON_N2));
            CLUSTER.node("n3").run("""
                    SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                    WHERE state = 'idle in transaction' AND datname = current_database()""");
            assertThat(reader.value(balanceOf(ON_HOME))).isEqualTo("100");
            assertFails("40001", reader, balanceOf(ON_N3));
            assertThat(reader.value("ROLLBACK; " + REPEATABLE + "; " + balanceOf(ON_N3)))
                    .isEqualTo("100");
        }
    }

    @Test
    void aNodeThatDoesNotAnswerFailsOnlyWhatNeedsIt() {
        try (Wire reader = CLUSTER.connect()) {
            try (AdminConnection obstacle =
                    AdminConnection.open(CLUSTER.node("n3").url())) {
                obstacle.run("BEGIN; LOCK cleave.fence");
                reader.rows(REPEATABLE + "; " + balanceOf(ON_N2));
            }
            assertThat(reader.value(balanceOf(ON_HOME))).isEqualTo("100");
            assertFails("40001", reader, balanceOf(ON_N3));
        }
    }

    @Test
    void aNodeThatWasStoppedFailsOnlyWhatNeedsIt() {
        try (Wire before = CLUSTER.connect();
                Wire during = CLUSTER.connect()) {
            before.rows(REPEATABLE + "; " + balanceOf(ON_N2));
            CLUSTER.node("n3").stop();
            try {
                during.rows(REPEATABLE + "; " + add(ON_N2, 1) + "; " + add(ON_HOME, -1) + "; COMMIT AND CHAIN");
                assertThat(during.value(balanceOf(ON_N2))).isEqualTo("101");
                try (Wire lone = CLUSTER.connect()) {
                    assertFails(
                            "08001", lone, "SELECT id FROM account WHERE balance > (SELECT avg(balance) FROM account)");
                }
            } finally {
                CLUSTER.node("n3").start();
            }
            transfer(10);
            assertThat(before.value(balanceOf(ON_HOME))).isEqualTo("100");
            assertFails("40001", before, balanceOf(ON_N3));
            assertFails("40001", during, "SELECT sum(balance) FROM account");
            assertThat(during.value("ROLLBACK AND CHAIN; SELECT sum(balance) FROM account"))
                    .isEqualTo("300");
        }
    }

    @Test
    void aNodeThatIsAddedLaterFailsOnlyWhatNeedsIt() {
        try (Server node = Servers.start();
                Wire reader = CLUSTER.connect();
                Wire admin = CLUSTER.connect()) {
            reader.rows(REPEATABLE + "; " + balanceOf(ON_N2));
            transfer(10);
            admin.query("CALL cleave.add_node('n4', %s)"
                            .formatted(Quote.literal(node.url().textWithPassword())))
                    .send();
            TestCluster.eventually(
                    "the node joins",
                    () -> CLUSTER.run("SELECT 1 FROM cleave.nodes").size() == 4);
            assertThat(reader.value("SELECT max(balance * percent) FROM account, rate"))
                    .isEqualTo("500");
            assertFails("40001", reader, "UPDATE rate SET percent = 6");
            assertThat(admin.answers()).endsWith("CALL", "ready I");
            CLUSTER.run("CALL cleave.drain_node('n4')", "CALL cleave.remove_node('n4')");
        }
    }

    @Test
    void aCommitInDoubtAtTheFirstSnapshotLeavesOneNode() {
        // Under a name that recovery leaves alone.
        CLUSTER.node("n3")
                .run(
                        "BEGIN; %s; LOCK cleave.gate IN ROW EXCLUSIVE MODE; SELECT cleave.restamp(); PREPARE TRANSACTION 'half'"
                                .formatted(add(ON_N3, 10)));
        CLUSTER.node("n2").run(add(ON_N2, -10) + "; SELECT cleave.restamp()");
        try (Wire reader = CLUSTER.connect()) {
            try {
                assertThat(reader.value(REPEATABLE + "; " + balanceOf(ON_N2))).isEqualTo("90");
            } finally {
                CLUSTER.node("n3").run("COMMIT PREPARED 'half'");
            }
            reader.rows("SAVEPOINT s");
            for (String second :
                    List.of(balanceOf(ON_N3), "SELECT sum(balance) FROM account", "COPY account TO STDOUT")) {
                assertFails("40001", reader, second);
                reader.rows("ROLLBACK TO s");
            }
            assertThat(reader.value("SELECT percent FROM rate")).isEqualTo("5");
        }
    }

    @Test
    void aDefaultOfRepeatableReadAllowsWhatNeedsNoTransaction() {
        CLUSTER.run(
                "SET default_transaction_isolation = 'repeatable read'",
                "VACUUM account",
                "CREATE INDEX CONCURRENTLY by_balance ON account (balance)",
                "DROP INDEX by_balance",
                "CREATE TEMP TABLE scratch ()",
                "BEGIN; DISCARD TEMP; TABLE account; COMMIT",
                "BEGIN; LOCK memo; CLOSE ALL; TABLE account; COMMIT",
                "DO $$ BEGIN UPDATE memo SET n = 2; COMMIT; END $$",
                "UPDATE account SET balance = balance + (SELECT n FROM memo)");
        assertThat(CLUSTER.run("SELECT sum(balance) FROM account")).containsExactly("306");
    }

    @Test
    void serializableUsesOneNodeAndItsCopies() {
        CLUSTER.run(
                SERIALIZABLE,
                "SELECT set_config('app.user', 'ann', true)",
                "SELECT count(*) FROM pg_type",
                balanceOf(ON_N2),
                "SELECT percent FROM rate",
                "SELECT sum(balance) FROM account, rate WHERE account.id = " + ON_N2,
                add(ON_N2, 1),
                "COMMIT");
        assertThat(CLUSTER.run(balanceOf(ON_N2))).containsExactly("101");
    }

    @Test
    void serializableIsRefusedASecondNode() {
        for (String second : List.of(
                balanceOf(ON_N3),
                add(ON_N3, 1),
                "TABLE memo",
                "SELECT count(*) FROM account",
                "COPY memo FROM STDIN")) {
            try (Wire client = CLUSTER.connect()) {
                client.rows(SERIALIZABLE + "; " + balanceOf(ON_N2));
                assertFails("0A000", client, second);
            }
        }
    }

    private static void assertFails(String state, Wire client, String sql) {
        assertThatThrownBy(() -> client.rows(sql))
                .isInstanceOfSatisfying(
                        SqlError.class,
                        error ->
                                assertThat(error.state()).as(error.getMessage()).isEqualTo(state));
    }

    private static void transfer(int amount) {
        CLUSTER.run("BEGIN", add(ON_N2, -amount), add(ON_N3, amount), "COMMIT");
    }

    private static String add(long id, int amount) {
        return "UPDATE account SET balance = balance + %d WHERE id = %d".formatted(amount, id);
    }

    private static String balanceOf(long id) {
        return "SELECT balance FROM account WHERE id = " + id;
    }
}
