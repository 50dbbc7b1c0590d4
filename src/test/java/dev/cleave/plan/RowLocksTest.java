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
                "CREATE VIEW amounts AS SELECT id, qty FROM sales",
                "CREATE TABLE items (id int PRIMARY KEY, price int)",
                "CREATE TABLE kinds (id int PRIMARY KEY)",
                "CREATE TABLE notes (body text PRIMARY KEY)",
                "CALL cleave.shard_table('items', 'id', 'tenant')",
                "CALL cleave.replicate_table('kinds')",
                "INSERT INTO items SELECT i, i % 9 FROM generate_series(1, 80) i",
                "INSERT INTO kinds SELECT generate_series(1, 7)",
                "INSERT INTO notes VALUES ('a'), ('B'), ('NULL'), (chr(34) || chr(92) || '{, }')",
                "CREATE FUNCTION odd(n int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RETURN n % 2 = 1; END $$",
                "CREATE FUNCTION seen(id int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'seen'; RETURN true; END $$",
                "CREATE ROLE clerk",
                "GRANT SELECT ON items, kinds TO clerk",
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
                "SELECT id FROM sales ORDER BY id LIMIT 1 FOR UPDATE NOWAIT",
                "TABLE items ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED",
                "SELECT least(id, 15) / 7 FROM sales ORDER BY CASE WHEN id < 14 THEN id / 7 ELSE id END"
                        + " FETCH FIRST 8 ROWS WITH TIES FOR SHARE",
                "SELECT id FROM sales ORDER BY id OFFSET 2 FETCH FIRST 5 ROWS WITH TIES FOR UPDATE NOWAIT",
                "SELECT greatest(value, 6) FROM readings ORDER BY 1 FETCH FIRST 2 ROWS WITH TIES FOR SHARE",
                "SELECT * FROM (SELECT id, qty + 1 q FROM sales) s ORDER BY q, id LIMIT 3 FOR UPDATE SKIP LOCKED",
                "SELECT * FROM (SELECT id FROM sales ORDER BY id DESC) s LIMIT 3 FOR UPDATE SKIP LOCKED",
                "SELECT id FROM (SELECT * FROM sales ORDER BY qty, id DESC FOR UPDATE SKIP LOCKED) s LIMIT 3 OFFSET 1",
                "SELECT * FROM sales, generate_series(1, 2) g ORDER BY id * g, g LIMIT 4 FOR UPDATE SKIP LOCKED",
                "SELECT s.id, n FROM sales s JOIN (SELECT account, count(*) n FROM sales GROUP BY 1) c USING (account)"
                        + " ORDER BY n, s.id LIMIT 2 FOR UPDATE OF s SKIP LOCKED",
                "SELECT id FROM amounts ORDER BY qty::numeric DESC, id LIMIT 3 FOR UPDATE SKIP LOCKED",
                "SELECT id FROM sales WHERE (odd(id) AND qty > 1) ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED",
                "SET LOCAL ROLE clerk; SELECT id FROM sales ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED",
                "SELECT * FROM sales s JOIN items i ON i.id = s.qty WHERE s.account = 8 AND s.id = 1 FOR UPDATE SKIP LOCKED",
                "SELECT * FROM sales s JOIN items i ON i.id = s.qty ORDER BY s.id LIMIT 2 FOR UPDATE SKIP LOCKED",
                "SELECT s.id FROM sales s JOIN kinds k ON k.id = qty LEFT JOIN items i ON i.id = s.id + 70"
                        + " WHERE s.id < 4 ORDER BY 1 FOR NO KEY UPDATE OF s SKIP LOCKED FOR SHARE OF k",
                "SELECT * FROM notes, sales WHERE id < 9 ORDER BY id, body OFFSET 1 LIMIT 1 + 2 FOR SHARE",
                "SELECT id FROM sales WHERE qty IN (SELECT id FROM kinds WHERE id < 3) ORDER BY 1 LIMIT 2 FOR UPDATE SKIP LOCKED",
                "SELECT 1 FROM sales, kinds WHERE qty = 0 FOR UPDATE",
                "SET LOCAL ROLE clerk; SELECT 1 FROM items i, kinds WHERE i.price < 0 FOR UPDATE",
                "DELETE FROM sales WHERE id IN (SELECT s.id FROM sales s JOIN kinds k ON k.id = qty ORDER BY 1 LIMIT 1"
                        + " FOR UPDATE SKIP LOCKED) RETURNING id"
            })
    void workersOfAQueueGetAndLockTheJudgesRows(String take) {
        assertThat(String.join("; ", work(cluster.url(), take)))
                .isEqualTo(String.join("; ", work(cluster.judge().url(), take)));
    }

    /** What each of several open transactions is given, and what is then left to lock. */
    private static List<String> work(NodeUrl url, String take) {
        List<Wire> workers = Stream.generate(() -> Wire.connect(url)).limit(3).toList();
        List<String> answers = new ArrayList<>();
        for (Wire worker : workers) {
            List<String> own = worker.query("BEGIN").query(take).answers();
            // PostgreSQL describes the result before it fails.
            answers.addAll(own.contains("error 55P03") ? List.of("error 55P03") : own);
        }
        try (Wire wire = Wire.connect(url)) {
            answers.addAll(wire.rows("SELECT id FROM sales ORDER BY id FOR UPDATE SKIP LOCKED"));
            for (String table : List.of("readings", "items", "kinds", "notes")) {
                answers.addAll(wire.rows("SELECT * FROM " + table + " FOR UPDATE SKIP LOCKED").stream()
                        .sorted()
                        .toList());
            }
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
        "SELECT id FROM sales LIMIT 70 FOR UPDATE, 70, 10",
        "SELECT id FROM sales OFFSET 3 LIMIT 2 FOR UPDATE, 2, 75",
        "SELECT id FROM sales LIMIT 99 FOR SHARE, 80, 0",
        "UPDATE sales SET qty = qty WHERE id IN (SELECT id FROM sales LIMIT 70 FOR UPDATE) RETURNING id, 70, 10"
    })
    void aLimitThatWaitsLocksNoMoreEither(String take, int returned, int left) {
        try (Wire first = cluster.connect();
                Wire second = cluster.connect()) {
            first.rows("BEGIN");
            assertThat(first.rows(take)).hasSize(returned).doesNotHaveDuplicates();
            assertThat(second.rows("SELECT id FROM sales FOR UPDATE SKIP LOCKED"))
                    .hasSize(left);
            first.rows("ROLLBACK");
        }
    }

    @Test
    void aLimitWithoutOrderIsCountedAndPagedAsOnOneServer() {
        String take = "SELECT 1 FROM sales OFFSET 1 LIMIT 70 FOR UPDATE";
        cluster.assertSame(take, "BEGIN ISOLATION LEVEL REPEATABLE READ", take, "ROLLBACK");
        cluster.assertSameMessages(wire -> wire.query("BEGIN")
                .parse("", take)
                .bind("paged", "")
                .execute("paged", 3)
                .run(take, Formats.TEXT)
                .execute("paged", 0)
                .sync()
                .query("ROLLBACK"));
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
            String before = holder.value("SELECT %s FROM %s WHERE %s = '%s'".formatted(column, table, order, row));
            holder.rows(update.formatted(changed, row));
            waiter.query(take).send();
            TestCluster.eventually(
                    "it waits",
                    () -> cluster.nodes().values().stream()
                            .anyMatch(node -> node.value("SELECT 1 FROM pg_locks WHERE NOT granted") != null));
            holder.rows("COMMIT");
            assertThat(waiter.answers()).contains("row " + expected, "SELECT 1");
            holder.rows(update.formatted(before, row));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE readings SET value = value WHERE value = 99",
                "SELECT * FROM readings WHERE value = 99 FOR UPDATE",
                "SELECT * FROM readings WHERE value = 99 LIMIT 1 FOR SHARE",
                "SELECT * FROM readings ORDER BY value DESC LIMIT 1 FOR UPDATE"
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
            // The router repeats a first statement of whose answer the client has had nothing.
            assertThat(answers)
                    .contains(
                            sql.startsWith("UPDATE")
                                    ? "UPDATE 1"
                                    : sql.contains("ORDER BY") ? "SELECT 1" : "error 40001");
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

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * FROM sales WHERE odd(qty) AND id > 1 ORDER BY id LIMIT 2 FOR UPDATE",
                "SELECT id FROM amounts WHERE qty % 2 = 1 AND id > 1 ORDER BY id LIMIT 2 FOR UPDATE",
                "SELECT * FROM amounts WHERE id > 1 ORDER BY id LIMIT 2 FOR UPDATE",
                "SELECT * FROM sales s JOIN kinds k ON k.id = qty WHERE s.id > 1 ORDER BY s.id LIMIT 2 FOR UPDATE",
                "SELECT * FROM sales s JOIN items i ON i.id = s.id WHERE s.id = 2 FOR UPDATE"
            })
    void aRowThatWasWaitedForIsTestedAgainAndReturnedAsItIsThen(String take) {
        Contest contest = new Contest(cluster, "UPDATE sales SET qty = 4 WHERE id = 2", take);
        contest.assertSameOrAsAfterwards("COMMIT", "UPDATE sales SET qty = 3 WHERE id = 2");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id FROM sales, odd(id) WHERE odd ORDER BY id LIMIT 1 FOR UPDATE",
                "SELECT id FROM amounts ORDER BY random() LIMIT 1 FOR UPDATE",
                "SELECT id FROM amounts WHERE odd(id) ORDER BY id LIMIT 1 FOR UPDATE",
                "SELECT 1 FROM readings, kinds FOR UPDATE"
            })
    void whatWouldLockTooMuchIsRefused(String take) {
        try (Wire wire = cluster.connect()) {
            assertThat(wire.query(take).answers()).contains("error 0A000");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT s.id FROM sales s JOIN items i ON i.id = s.qty ORDER BY s.id USING > LIMIT 2 FOR UPDATE",
                "SELECT s.id FROM sales s JOIN accounts a ON a.id = s.account ORDER BY s.id USING > LIMIT 2 FOR UPDATE OF s"
            })
    void anOrderByAnOperatorIsNotTakenForAnAscendingOne(String take) {
        try (Wire wire = cluster.connect();
                Wire judge = Wire.connect(cluster.judge().url())) {
            assertThat(wire.query(take).answers()).isIn(judge.query(take).answers(), List.of("error 0A000", "ready I"));
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "error 40001; SELECT id FROM sales WHERE seen(id) AND id > 1 ORDER BY id LIMIT 1 FOR UPDATE",
                "error 40001; WITH i AS (SELECT seen(id) FROM items ORDER BY id LIMIT 1 FOR UPDATE),"
                        + " s AS (SELECT id FROM sales WHERE id > 1 ORDER BY id LIMIT 1 FOR UPDATE) SELECT * FROM i, s",
                "row 2|t; SELECT id, seen(id) FROM sales WHERE id > 1 ORDER BY id LIMIT 1 FOR UPDATE"
            })
    void aStatementDoesNotStartAgainIfThatWouldRepeatANotice(String answer, String take) {
        String undo = "UPDATE sales SET qty = 3 WHERE id = 2";
        Contest contest = new Contest(
                cluster, "UPDATE sales SET qty = 4 WHERE id = 2", "BEGIN; SELECT FROM kinds LIMIT 0; " + take);
        List<String> got = contest.onCluster("COMMIT", undo);
        assertThat(got).contains(answer);
        assertThat(notices(got)).isLessThanOrEqualTo(notices(contest.onJudge("COMMIT", undo)));
    }

    @Test
    void norAreTheRowsListedAgain() {
        cluster.run("INSERT INTO sales SELECT 1, i FROM generate_series(1001, 2100) i");
        try (Wire holder = cluster.connect();
                Wire wire = cluster.connect()) {
            holder.rows("BEGIN; SELECT FROM sales WHERE id > 1000 FOR UPDATE");
            List<String> answers = wire.query(
                            "SELECT id FROM sales WHERE id > 1000 AND seen(id) ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED")
                    .answers();
            holder.rows("DELETE FROM sales WHERE id > 1000; COMMIT");
            assertThat(answers).contains("error 0A000");
            assertThat(notices(answers)).isEqualTo(1100);
        }
    }

    private static long notices(List<String> answers) {
        return answers.stream().filter(answer -> answer.startsWith("notice")).count();
    }

    @Test
    void aVolatileConditionIsTestedOnceForEachRow() {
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
