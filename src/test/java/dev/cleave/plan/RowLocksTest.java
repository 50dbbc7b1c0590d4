package dev.cleave.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.NodeUrl;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Formats;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which rows a query with a LIMIT locks on three nodes. {@code sales} has a primary key, and {@code readings} has none. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RowLocksTest {
    private final TestCluster cluster = new TestCluster(3);

    RowLocksTest() {
        cluster.setUp(
                "CREATE TABLE accounts (id bigint PRIMARY KEY, name text COLLATE \"en-x-icu\")",
                "CREATE TABLE sales (account bigint, id int, qty int, note text, PRIMARY KEY (account, id))",
                "CREATE TABLE readings (account bigint, day date, value int)",
                "CALL cleave.shard_table('accounts', 'id', 'tenant')",
                "CALL cleave.shard_table('sales', 'account', 'tenant')",
                "CALL cleave.shard_table('readings', 'account', 'tenant')",
                "CREATE VIEW big_sales AS SELECT account AS buyer, id, qty FROM sales WHERE qty > 2",
                "CREATE ROLE clerk",
                "GRANT SELECT (id), UPDATE (qty) ON sales TO clerk",
                "INSERT INTO accounts SELECT i, (ARRAY['a', 'B', 'Ä'])[i % 4] FROM generate_series(1, 10) i",
                "INSERT INTO sales SELECT i * 7 % 10 + 1, i, i % 7 + 1, (ARRAY['a', 'B'])[i % 3] FROM generate_series(1, 80) i",
                "INSERT INTO readings SELECT nullif(i % 6, 0), date '2025-12-25' + i, i FROM generate_series(1, 14) i");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id FROM sales ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED",
                "SELECT id, * FROM sales WHERE qty > 1 OR qty IS NULL ORDER BY note DESC, 1 FOR SHARE SKIP LOCKED LIMIT 19",
                "SELECT s.id, a.name FROM sales s JOIN accounts a ON a.id = s.account ORDER BY a.name, s.id"
                        + " OFFSET 2 LIMIT 3 FOR NO KEY UPDATE OF s SKIP LOCKED",
                "SELECT value FROM readings ORDER BY day DESC LIMIT 2 FOR UPDATE SKIP LOCKED",
                "SELECT id FROM big_sales ORDER BY qty, id LIMIT 4 FOR UPDATE SKIP LOCKED",
                "UPDATE sales SET qty = 0 WHERE id IN (SELECT id FROM sales ORDER BY id FOR UPDATE SKIP LOCKED LIMIT 1)"
                        + " RETURNING id",
                "WITH job AS (SELECT account, id FROM sales ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)"
                        + " DELETE FROM sales USING job WHERE (sales.account, sales.id) = (job.account, job.id) RETURNING job.id",
                "WITH job AS (SELECT id FROM sales ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED) SELECT sum(id) FROM job",
                "SELECT id FROM sales WHERE id < 0 ORDER BY id LIMIT 1 FOR UPDATE",
                "SELECT id FROM sales ORDER BY id LIMIT 1 FOR UPDATE NOWAIT"
            })
    void workersOfAQueueGetAndLockTheJudgesRows(String take) {
        assertThat(work(cluster.url(), take)).isEqualTo(work(cluster.judge().url(), take));
    }

    /** What each of several open transactions is given, and what is then left to lock. */
    private static List<String> work(NodeUrl url, String take) {
        List<Wire> workers = Stream.generate(() -> Wire.connect(url)).limit(5).toList();
        List<String> answers = new ArrayList<>();
        workers.forEach(
                worker -> answers.addAll(worker.query("BEGIN").query(take).answers()));
        try (Wire wire = Wire.connect(url)) {
            answers.addAll(wire.rows("SELECT id FROM sales ORDER BY id FOR UPDATE SKIP LOCKED"));
            answers.addAll(wire.rows("SELECT value FROM readings ORDER BY value FOR UPDATE SKIP LOCKED"));
        }
        workers.forEach(worker -> worker.rows("ROLLBACK"));
        workers.forEach(Wire::close);
        return answers;
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "ORDER BY qty * 0", "ORDER BY random()"})
    void aLimitLocksOnlyTheRowsThatItReturns(String order) {
        try (Wire first = cluster.connect();
                Wire second = cluster.connect()) {
            String take = "SELECT id FROM sales " + order + " LIMIT 76 FOR UPDATE SKIP LOCKED";
            first.rows("BEGIN");
            List<String> taken = first.rows(take);
            assertThat(taken).hasSize(76).doesNotHaveDuplicates();
            assertThat(second.rows(take)).hasSize(4).doesNotContainAnyElementsOf(taken);
            first.rows("ROLLBACK");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "sales, id, qty, 1, qty + 0",
        "sales, id, qty, 2, 0",
        "readings, day, value, 2025-12-26, value + 0",
        "readings, day, value, 2025-12-27, 0"
    })
    void aRowThatWasWaitedForIsReturnedOnlyIfItStillMatches(
            String table, String order, String column, String expected, String changed) {
        String take = "SELECT %s FROM %s WHERE %s > 0 ORDER BY 1 LIMIT 1 FOR UPDATE".formatted(order, table, column);
        String update = "UPDATE %s SET %s = %%s WHERE %s = '%%s'".formatted(table, column, order);
        try (Wire holder = cluster.connect();
                Wire waiter = cluster.connect()) {
            holder.rows("BEGIN");
            String row = holder.value(take);
            holder.rows(update.formatted(changed, row));
            waiter.query(take).send();
            TestCluster.eventually(
                    "it waits",
                    () -> cluster.nodes().values().stream()
                            .anyMatch(node -> node.value("SELECT 1 FROM pg_locks WHERE NOT granted") != null));
            holder.rows("COMMIT");
            assertThat(waiter.answers()).contains("row " + expected, "SELECT 1");
            holder.rows(update.formatted(1, row));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE readings SET value = value WHERE value = 99",
                "SELECT * FROM readings WHERE value = 99 FOR UPDATE",
                "SELECT * FROM readings WHERE value = 99 LIMIT 1 FOR SHARE",
                "SELECT * FROM readings ORDER BY value DESC LIMIT 1 FOR UPDATE",
                "WITH r AS (SELECT ARRAY[value] a FROM readings WHERE value = 99 LIMIT 1 FOR UPDATE) SELECT max(a) FROM r"
            })
    void aRowThatIsCarriedAwayIsNotMissedInSilence(String sql) {
        try (Wire carrier = cluster.connect();
                Wire waiter = cluster.connect()) {
            carrier.rows("INSERT INTO readings VALUES (%d, NULL, 99)".formatted(cluster.keyOn("n3")));
            carrier.rows("BEGIN; UPDATE readings SET account = %d WHERE value = 99".formatted(cluster.keyOn("home")));
            waiter.query(sql).send();
            TestCluster.eventually(
                    "it waits", () -> cluster.node("n3").value("SELECT 1 FROM pg_locks WHERE NOT granted") != null);
            carrier.rows("COMMIT");
            List<String> answers = waiter.answers();
            carrier.rows("DELETE FROM readings WHERE value = 99");
            assertThat(answers).contains("error 40001");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"DELETE FROM readings WHERE value = 99", "UPDATE readings SET value = 98 WHERE value = 99"})
    void aMergeInsertsTheRowWhoseMatchAnotherClientTakesAway(String taking) {
        long key = cluster.keyOn("n3");
        try (Wire taker = cluster.connect();
                Wire merger = cluster.connect()) {
            taker.rows("INSERT INTO readings VALUES (%d, NULL, 99)".formatted(key));
            taker.rows("BEGIN; " + taking);
            merger.query("""
                    MERGE INTO readings r USING (VALUES (99)) s (value) ON r.value = s.value
                    WHEN MATCHED THEN UPDATE SET day = NULL
                    WHEN NOT MATCHED THEN INSERT VALUES (%d, NULL, 97)""".formatted(key)).send();
            TestCluster.eventually(
                    "it waits", () -> cluster.node("n3").value("SELECT 1 FROM pg_locks WHERE NOT granted") != null);
            taker.rows("COMMIT");
            List<String> answers = merger.answers();
            String inserted = cluster.node("n3").value("SELECT count(*) FROM readings WHERE value = 97");
            taker.rows("DELETE FROM readings WHERE value >= 97");
            assertThat(answers).contains("MERGE 1");
            assertThat(inserted).isEqualTo("1");
        }
    }

    @Test
    void aCarrierIsNotedWhereItsRowsArriveAndAwaitedWhilePrepared() {
        String carriers = "SELECT cleave.carriers('{public.readings}')";
        String before = cluster.node("n2").value(carriers);
        cluster.run(
                "INSERT INTO readings VALUES (%d, NULL, 99)".formatted(cluster.keyOn("home")),
                "UPDATE readings SET account = %d WHERE value = 99".formatted(cluster.keyOn("n2")),
                "DELETE FROM readings WHERE value = 99");
        assertThat(cluster.node("n2").value(carriers)).isNotEqualTo(before);
        try (Wire carrier = Wire.connect(cluster.node("n2").url());
                Wire writer = cluster.connect()) {
            carrier.rows(
                    "BEGIN; CALL cleave.note_carrier(ARRAY['readings'::regclass::oid]); PREPARE TRANSACTION 'late'");
            writer.query("UPDATE readings SET value = value WHERE value = 1").send();
            TestCluster.eventually(
                    "it waits",
                    () -> cluster.node("n2").value("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                            != null);
            carrier.rows("COMMIT PREPARED 'late'");
            assertThat(writer.answers()).contains("UPDATE 1");
        }
    }

    @Test
    void aVolatileConditionIsTestedOnceForEachRow() {
        cluster.setUp("CREATE FUNCTION seen(id int) RETURNS bool LANGUAGE plpgsql"
                + " AS $$ BEGIN RAISE NOTICE 'seen'; RETURN true; END $$");
        try (Wire wire = cluster.connect()) {
            assertThat(wire.query("SELECT id FROM sales WHERE seen(id) ORDER BY qty, id LIMIT 2 FOR UPDATE")
                            .answers())
                    .filteredOn(answer -> answer.startsWith("notice"))
                    .hasSize(80);
        }
    }

    @Test
    void parametersPagesAndColumnPrivilegesChangeNothing() {
        cluster.assertSameMessages(wire -> wire.query("BEGIN")
                .run("SELECT id FROM sales WHERE qty > $1 ORDER BY id LIMIT $2 FOR UPDATE", Formats.BINARY, "2", "4")
                .parse("", "SELECT id FROM sales ORDER BY id DESC LIMIT 7 FOR UPDATE")
                .bind("page", "")
                .execute("page", 3)
                .sync()
                .query("DELETE FROM sales WHERE id = 10")
                .execute("page", 0)
                .sync()
                .query("SET LOCAL ROLE clerk")
                .query("SELECT id FROM sales ORDER BY id LIMIT 2 FOR UPDATE")
                .query("ROLLBACK"));
    }
}
