package dev.cleave.admin;

import static dev.cleave.testing.Backstage.errorOf;
import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.sql.Quote;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Formats;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CountersTest {
    private final TestCluster cluster = new TestCluster(3);
    private final long onN2 = cluster.keyOn("n2");
    private final long onN3 = cluster.keyOn("n3");

    @BeforeAll
    void createSchema() {
        cluster.run("""
                CREATE ROLE app LOGIN PASSWORD 'pw';
                CREATE TABLE post (id bigint PRIMARY KEY, views bigint);
                CREATE TABLE visit (id bigint, counter text);
                CALL cleave.shard_table('post', 'id', 'tenant');
                CALL cleave.shard_table('visit', 'id', 'tenant');
                INSERT INTO post SELECT generate_series(1, 20);
                CREATE FUNCTION count_visit() RETURNS trigger LANGUAGE plpgsql
                  AS 'BEGIN PERFORM cleave.counter_add(NEW.counter); RETURN NULL; END';
                CREATE TRIGGER counted AFTER INSERT ON visit FOR EACH ROW EXECUTE FUNCTION count_visit();
                CREATE FUNCTION see(k bigint, c text) RETURNS void LANGUAGE sql
                  AS 'UPDATE post SET views = 1 WHERE id = k; SELECT cleave.counter_add(c, 10)';
                CALL cleave.route_function('see', 'k', 'tenant');
                CREATE FUNCTION views_of(k bigint) RETURNS bigint STABLE RETURN (SELECT views FROM post WHERE id = k);
                CALL cleave.route_function('views_of', 'k', 'tenant');
                CREATE FUNCTION log_visit(k bigint, c text) RETURNS void LANGUAGE sql AS 'INSERT INTO visit VALUES (k, c)';
                CALL cleave.mark_local('log_visit');
                CREATE FUNCTION run(command text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE command; END';
                CALL cleave.mark_local('run')""");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void anAddIsPartOfItsTransactionAndBringsNoSecondNode() {
        create("own", 4);
        try (Wire wire = cluster.connect()) {
            wire.rows("BEGIN; UPDATE post SET views = 1 WHERE id = " + onN2);
            wire.rows("SELECT * FROM post WHERE id = " + onN3);
            wire.rows("SELECT cleave.counter_add('own', 5)");
            wire.rows("SAVEPOINT s; SELECT cleave.counter_add('own', 100); ROLLBACK TO s");
            assertThat(wire.value("SELECT cleave.counter_value('own')")).isEqualTo("5");
            wire.rows("SELECT cleave.counter_add('own', -2)");
            assertThat(value("own")).isZero();
            wire.rows("COMMIT; BEGIN; SELECT cleave.counter_add('own', 1000); ROLLBACK");
        }
        assertThat(shares("own")).containsExactly("0", "3", "0");

        cluster.run(Stream.generate(() -> "SELECT cleave.counter_add('own')")
                .limit(3)
                .toArray(String[]::new));
        assertThat(shares("own")).containsExactly("1", "4", "1");
    }

    @Test
    void addsAndReadsWorkWhereUsersPutThem() {
        create("it's ü", 16);
        String name = Quote.literal("it's ü");
        cluster.run(Stream.of(
                        "SELECT cleave.counter_add(@, id) FROM post",
                        "SELECT cleave.counter_add(@, 1000) FROM post ORDER BY id LIMIT 2",
                        "SELECT cleave.counter_add(@, 500) FROM post LIMIT 2",
                        "SELECT cleave.counter_add(@, 250) FROM post ORDER BY id LIMIT 2 FOR UPDATE",
                        "SELECT cleave.counter_add(@, 100) FROM post a JOIN post b ON a.id = b.id + 1 LIMIT 2",
                        "SELECT cleave.counter_add(@, 100) FROM post LIMIT 3 FOR UPDATE SKIP LOCKED",
                        "WITH seen AS (UPDATE post SET views = 0 RETURNING id) SELECT cleave.counter_add(@, count(*)) FROM seen",
                        "INSERT INTO visit SELECT id, @ FROM post",
                        "SELECT see(" + onN3 + ", @)",
                        "DO $$ BEGIN PERFORM cleave.counter_add(name => @, amount => 40); END $$")
                .map(sql -> sql.replace("@", name))
                .toArray(String[]::new));
        for (String read : List.of(
                "SELECT cleave.counter_value(@)",
                "SELECT cleave.counter_value(name => @)",
                "SELECT cleave.counter_value /* ( */ ((@))",
                "SET search_path = cleave; SELECT counter_value(@::varchar)",
                "SELECT * FROM cleave.counter_value(@)",
                "SELECT DISTINCT cleave.counter_value(counter) FROM visit WHERE counter = @",
                "WITH c AS (SELECT cleave.counter_value(@) AS n) SELECT n FROM c, post WHERE id = " + onN2,
                "SELECT max(cleave.counter_value(@)) FROM post WHERE id < cleave.counter_value(@)",
                "UPDATE post SET views = cleave.counter_value(@) WHERE id = " + onN3 + " RETURNING views",
                "BEGIN; DECLARE c CURSOR FOR SELECT cleave.counter_value(@); FETCH c",
                "CREATE TEMP TABLE kept AS SELECT cleave.counter_value(@); TABLE kept",
                "CREATE VIEW own AS TABLE cleave.counters; SELECT value FROM own WHERE name = @",
                "INSERT INTO post VALUES (-1, cleave.counter_value(@)); DELETE FROM post WHERE id < 0 RETURNING views",
                "PREPARE p AS SELECT cleave.counter_value($1); EXECUTE p (@)",
                "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT cleave.counter_value(@)",
                "SELECT value FROM cleave.counters WHERE name = @ AND ways = 16")) {
            assertThat(cluster.run(read.replace("@", name))).as(read).containsExactly("4300");
        }
        assertThat(cluster.run("TABLE cleave.counters")).contains("it's ü|16|4300");
        try (Wire wire = cluster.connect()) {
            wire.run("SELECT cleave.counter_add($1, $2)", Formats.BINARY, "it's ü", "1")
                    .run("SELECT cleave.counter_value($1)", Formats.TEXT, "it's ü");
            assertThat(wire.sync().answers()).contains("columns counter_value:20(-1)", "row 4301");
        }
    }

    @Test
    void aLimitBoundsWhatFunctionsWriteOrElseTheQueryIsRefused() {
        create("limited", 2);
        String page = " FROM post ORDER BY id LIMIT 2";
        for (String calls : List.of(
                "see(id, 'limited')",
                "log_visit(id, 'limited')",
                "run('INSERT INTO visit VALUES (' || id || ', ''limited'')')",
                "views_of(id), cleave.counter_add('limited')")) {
            assertThat(errorOf(() -> cluster.run("SELECT " + calls + page)).state())
                    .as(calls)
                    .isEqualTo("0A000");
        }
        cluster.run(
                "SELECT views_of(id), log_visit(id, 'limited')" + page + " FOR UPDATE",
                "SELECT views_of(id), cleave.counter_add('limited', 100) FROM post LIMIT 15 FOR UPDATE",
                "SELECT count(log_visit(id, 'limited')) FROM post LIMIT 1");
        String sortedAfterLocks =
                "SELECT cleave.counter_add('limited') FROM (TABLE post FOR UPDATE) p ORDER BY id LIMIT 2";
        assertThat(errorOf(() -> cluster.run(sortedAfterLocks)).state()).isEqualTo("0A000");
        assertThat(value("limited")).isEqualTo(2 + 1500 + 20);
    }

    @Test
    void aReadThatCouldBePartialIsRefused() {
        create("stored", 2);
        cluster.run(
                "CREATE FUNCTION peek() RETURNS bigint LANGUAGE sql AS $$ SELECT cleave.counter_value('stored') $$");
        assertThat(errorOf(() -> cluster.run("SELECT peek()")).state()).isEqualTo("0A000");
        for (Server node : cluster.nodes().values()) {
            assertThat(errorOf(() -> node.run("SELECT cleave.counter_value('stored')")))
                    .hasMessageContaining("several nodes");
        }
    }

    @Test
    void addsWaitForNobodyAndWaysChangeUnderThem() {
        create("a", 2);
        create("b", 1);
        List<Wire> wires = Stream.generate(cluster::connect).limit(4).toList();
        String both = "SELECT cleave.counter_add('a'), cleave.counter_add('b') FROM post WHERE id = " + onN2;
        cluster.run(both);
        wires.get(0).rows("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        cluster.run(both);
        wires.forEach(wire -> wire.rows("BEGIN; " + both));
        cluster.run("CALL cleave.alter_counter('a', ways => 3)");
        wires.forEach(wire -> wire.rows(both + "; COMMIT"));
        wires.forEach(Wire::close);
        cluster.run(both);
        assertThat(List.of(value("a"), value("b"))).containsOnly(11L);
        assertThat(cluster.node("n2").rows("""
                        SELECT count(*) FROM cleave.counter_way JOIN cleave.split_counter ON id = counter
                        WHERE name IN ('a', 'b') GROUP BY name ORDER BY name""")).containsExactly(List.of("3"), List.of("1"));
    }

    @Test
    void aReadIsNeverTorn() {
        create("balanced", 4);
        AtomicBoolean reading = new AtomicBoolean(true);
        String add = "SELECT cleave.counter_add('balanced', %d) FROM post WHERE id = %d;";
        CompletableFuture<Long> writer = repeat(add.formatted(7, onN2) + add.formatted(-7, onN3), reading);
        try (Wire wire = cluster.connect()) {
            for (int i = 0; i < Integer.getInteger("samples", 25); i++) {
                assertThat(wire.value("SELECT cleave.counter_value('balanced')"))
                        .isEqualTo("0");
            }
        } finally {
            reading.set(false);
        }
        assertThat(writer.join()).isPositive();
    }

    @Test
    void grantsDecideWhoMayAddAndRead() {
        create("private", 2);
        try (Wire app = Wire.connect(cluster.url().withLogin("app", "pw"))) {
            String add = "SELECT cleave.counter_add('private')";
            String read = "SELECT cleave.counter_value('private')";
            for (String sql : List.of(add, read, "CALL cleave.drop_counter('private')", "TABLE cleave.counter_way")) {
                assertThat(errorOf(() -> app.rows(sql)).state()).as(sql).isEqualTo("42501");
            }
            assertThat(errorOf(() -> app.rows("INSERT INTO cleave.adding VALUES ('postgres', 'private', 1)")))
                    .hasMessageContaining("the adder is the current user");
            cluster.run("GRANT UPDATE ON cleave_counter.private TO app");
            Stream.of(add, add, add).forEach(app::rows);
            assertThat(errorOf(() -> app.rows(read)).state()).isEqualTo("42501");
            assertThat(app.rows("TABLE cleave.counters")).noneMatch(row -> row.startsWith("private"));
            cluster.run("GRANT SELECT ON cleave_counter.private TO app");
            assertThat(app.value(read)).isEqualTo("3");
        }
    }

    @Test
    void mistakesAreNamedAndADroppedCounterStartsAfresh() {
        create("brief", 2);
        cluster.run("SELECT cleave.counter_add('brief', 9223372036854775807) FROM post");
        assertThat(Stream.of(
                                "CALL cleave.create_counter('brief')",
                                "CALL cleave.create_counter('')",
                                "CALL cleave.alter_counter('brief', 0)",
                                "CALL cleave.drop_counter('none')",
                                "SELECT cleave.counter_add('none')",
                                "SELECT cleave.counter_value('none')",
                                "SELECT cleave.counter_add('brief', NULL)",
                                "SELECT cleave.counter_value('brief')")
                        .map(sql -> errorOf(() -> cluster.run(sql)).state()))
                .containsExactly("42710", "22023", "22023", "42704", "42704", "42704", "22004", "22003");
        cluster.run("CALL cleave.drop_counter('brief')", "CALL cleave.create_counter('brief')");
        assertThat(value("brief")).isZero();
    }

    @Test
    void countsOutlastTheirNode() {
        create("lasting", 2);
        cluster.run("GRANT UPDATE ON cleave_counter.lasting TO app");
        AtomicBoolean changing = new AtomicBoolean(true);
        CompletableFuture<Long> adds = repeat("SELECT cleave.counter_add('lasting')", changing);
        try (Server fourth = Servers.start()) {
            cluster.run(
                    "CALL cleave.add_node('n4', %s)"
                            .formatted(Quote.literal(fourth.url().textWithPassword())),
                    "CALL cleave.isolate_key('tenant', 1000, 'n4')",
                    "INSERT INTO visit VALUES (1000, 'lasting')");
            assertThat(fourth.value("SELECT cleave.may_count('app', 'lasting', 'UPDATE')"))
                    .isEqualTo("t");
            assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
            cluster.run("CALL cleave.drain_node('n4', wait => false)");
            eventually(
                    "n4 has handed over",
                    () -> cluster.run("SELECT FROM cleave.counting_node WHERE name = 'n4'")
                            .isEmpty());
            assertThat(fourth.value("SELECT count(*) FROM cleave.counter_way")).isEqualTo("0");
            assertThat(errorOf(() -> fourth.run("SELECT cleave.counter_add('lasting')")))
                    .hasMessageContaining("takes no adds");
            fourth.stop();
            cluster.node("home").run("INSERT INTO cleave.counting_node VALUES ('n4')");
            assertThat(errorOf(() -> cluster.run("CALL cleave.remove_node('n4')")))
                    .hasMessageContaining("may hold parts of counters");
            cluster.run("DELETE FROM cleave.counting_node WHERE name = 'n4'", "CALL cleave.remove_node('n4')");
        } finally {
            changing.set(false);
        }
        long added = adds.join();
        assertThat(value("lasting")).isEqualTo(added + 1);
    }

    private CompletableFuture<Long> repeat(String sql, AtomicBoolean goesOn) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (Wire wire = cluster.connect()) {
                        long times = 0;
                        do {
                            wire.rows(sql);
                            times++;
                        } while (goesOn.get());
                        return times;
                    }
                },
                work -> new Thread(work).start());
    }

    private void create(String name, int ways) {
        cluster.run("CALL cleave.create_counter(%s, ways => %d)".formatted(Quote.literal(name), ways));
    }

    private long value(String name) {
        return Long.parseLong(
                cluster.run("SELECT cleave.counter_value('" + name + "')").get(0));
    }

    private List<String> shares(String name) {
        return cluster.nodes().values().stream()
                .map(node -> node.value("SELECT amount FROM cleave.counter_shares WHERE name = '" + name + "'"))
                .toList();
    }
}
