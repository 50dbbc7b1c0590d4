package dev.cleave.heat;

import static dev.cleave.sql.Quote.literal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.TestCluster;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Formats;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** From statements to the views. Tests that share a keyspace use keys of their own. */
class DetectionTest {
    private static final int ENOUGH = 60;

    private static TestCluster cluster;
    private static Wire wire;

    @BeforeAll
    static void start() {
        cluster = new TestCluster(2);
        wire = cluster.connect();
        wire.rows("""
                CALL cleave.create_keyspace('ways', 'bigint', 'range', bounds => '{10,20,30,40,50,60,70,80,90,100,110,120,130}');
                CALL cleave.create_keyspace('item', 'bigint', 'hash');
                CALL cleave.create_keyspace('pair', 'text, timestamptz', 'hash');
                CALL cleave.create_keyspace('tagged', 'text', 'hash', hash_tags => true);
                CALL cleave.create_keyspace('time', 'timestamptz', 'range', bounds => '{2020-01-01,2999-01-01}');
                CREATE TABLE orders (tenant bigint, id int);
                CREATE TABLE ways (k bigint DEFAULT 65 + 0 * random(), v text);
                CREATE TABLE items (id bigint PRIMARY KEY, views int, code text);
                CREATE TABLE pairs (name text, at timestamptz);
                CREATE TABLE tags (name text);
                CREATE TABLE events (at timestamptz DEFAULT clock_timestamp() PRIMARY KEY, what text);
                CREATE TABLE details (at timestamptz REFERENCES events);
                CALL cleave.shard_table('orders', 'tenant', 'tenant');
                CALL cleave.shard_table('ways', 'k', 'ways');
                CALL cleave.shard_table('items', 'id', 'item');
                CALL cleave.shard_table('pairs', 'name, at', 'pair');
                CALL cleave.shard_table('tags', 'name', 'tagged');
                CALL cleave.shard_table('events', 'at', 'time');
                CALL cleave.shard_table('details', 'at', 'time');
                CREATE FUNCTION details_at(timestamptz) RETURNS bigint STABLE RETURN (SELECT count(*) FROM details WHERE at = $1);
                CALL cleave.route_function('details_at', '$1', 'time');
                CREATE FUNCTION add_way(k bigint) RETURNS void LANGUAGE sql AS 'INSERT INTO ways VALUES (k)';
                CALL cleave.route_function('add_way', 'k', 'ways')""");
        wire.rows("CALL cleave.rebalance()");
    }

    @AfterAll
    static void stop() {
        wire.close();
        cluster.close();
    }

    static Stream<Arguments> ways() {
        return Stream.of(
                Arguments.of("SELECT * FROM ways WHERE k = 15", "10 read"),
                Arguments.of("BEGIN; UPDATE ways SET v = '' WHERE k = 25; COMMIT", "20 write"),
                Arguments.of("INSERT INTO ways VALUES (35), (125), (35)", "30 write,120 write"),
                Arguments.of("SELECT add_way(45)", "40 write"),
                Arguments.of("SELECT * FROM ways WHERE k = abs(-55)", "50 read"),
                Arguments.of("INSERT INTO ways (v) VALUES ('computed')", "60 write"),
                Arguments.of("SELECT * FROM ways WHERE k = ANY ('{75,135}')", "70 read,130 read"),
                Arguments.of("SELECT count(*) FROM ways WHERE k BETWEEN 81 AND 85", "80 read"),
                Arguments.of("COPY (SELECT * FROM ways WHERE k = 95) TO STDOUT", "90 read"),
                Arguments.of("PREPARE p AS DELETE FROM ways WHERE k = $1; EXECUTE p(105)", "100 write"));
    }

    @ParameterizedTest
    @MethodSource("ways")
    void everyWayToAPartitionCounts(String statement, String expected) {
        List<String> before = busyWays();
        assertThat(wire.query(statement).answers()).noneMatch(answer -> answer.startsWith("error"));
        assertThat(busyWays()).filteredOn(way -> !before.contains(way)).containsExactly(expected.split(",", -1));
    }

    @Test
    void copyCountsItsRows() {
        wire.query("COPY ways (k) FROM STDIN")
                .message('d', "115\n".repeat(1000).getBytes(UTF_8))
                .message('c', new byte[0])
                .answers();
        assertThat(wire.value("""
                        SELECT writes_per_second BETWEEN 99 AND 500 AND bytes_per_second >= 3 * writes_per_second
                          AND execution_ms_per_second > 0
                        FROM cleave.partitions WHERE keyspace = 'ways' AND lower_bound = '110'""")).isEqualTo("t");
    }

    @Test
    void aWhaleIsFoundAcrossRoutersAndIsolatedByItsAdvice() {
        try (TestRouter other = cluster.newRouter(UnaryOperator.identity());
                Wire second = other.connect()) {
            // Neither router alone has seen enough of it.
            for (Wire each : List.of(wire, second)) {
                assertThat(hot("tenant", "key")).isEmpty();
                repeat(each, 30, i -> "SELECT * FROM orders WHERE tenant = " + (i % 2 == 0 ? 42 : 1000 + i));
                each.rows("SELECT FROM cleave.nodes");
            }
            String home = wire.value("SELECT cleave.node_of('tenant', 42)");
            assertThat(hot("tenant", "concat_ws(' ', key, node, share, remedy)"))
                    .containsExactly("42 " + home + " 0.500 isolate");
            wire.rows(hot("tenant", "sql").get(0));
            repeat(wire, ENOUGH, i -> "SELECT * FROM orders WHERE tenant = 42");
            assertThat(hot("tenant", "node")).hasSize(1).doesNotContain(home);
            assertThat(hot("tenant", "advice").get(0)).contains("isolated already", "cannot be split");
        }
        assertThat(wire.value("SELECT round(avg(load), 1) FROM cleave.nodes")).isEqualTo("1.0");
    }

    @Test
    void oneRowIsCachedOrSplitAndIsFoundThroughAnIndexToo() {
        // Behind the router's back, so that only the index can tell it the key.
        cluster.node(wire.value("SELECT cleave.node_of('item', 3)")).run("INSERT INTO items VALUES (3, 0, 'c3')");
        wire.rows("CALL cleave.create_global_index('items', 'code')");
        repeat(wire, 100, i -> "SELECT * FROM items WHERE id = " + (1000 + i));
        repeat(wire, ENOUGH, i -> "SELECT * FROM items WHERE id = 1");
        repeat(wire, ENOUGH, i -> "UPDATE items SET views = views + 1 WHERE id = 2");
        repeat(wire, ENOUGH, i -> "SELECT * FROM items WHERE code = 'c3'");
        assertThat(hot("item", "key || ' ' || sql"))
                .containsExactlyInAnyOrder(
                        "1 CALL cleave.cache_table('items', max_staleness => '1s');",
                        "2 CALL cleave.create_counter('items_2', ways => 16);",
                        "3 CALL cleave.cache_table('items', max_staleness => '1s');");

        hot("item", "sql").forEach(wire::rows);
        repeat(wire, ENOUGH, i -> "UPDATE items SET views = 0 WHERE id = 2");
        repeat(wire, ENOUGH, i -> "SELECT now() FROM items WHERE id = 1");
        assertThat(hot("item", "concat_ws(' ', key, remedy, sql)")).contains("1 cache", "2 counter");
        repeat(wire, 300, i -> "SELECT * FROM items WHERE id = 4");
        assertThat(hot("item", "key || ' ' || remedy")).contains("4 cached");
        assertThat(wire.value("""
                        SELECT coalesce(sum(reads), 0) < (SELECT requests / 2 FROM cleave.hot_key WHERE keyspace = 'item' AND key = '4')
                        FROM cleave.load_point WHERE keyspace = 'item' AND position = cleave.position_of('item', 4)""")).isEqualTo("t");
    }

    @Test
    void keysShowAsIsolateKeyTakesThem() {
        List<String> names = List.of("it's \"{a, b}\" \\ <é>\n", "NULL", "");
        repeat(wire, 100, i -> "SELECT FROM pairs WHERE at = '2026-01-01 00:00Z' AND name = 'n" + i + "'");
        for (int i = 0; i < 30; i++) {
            for (String name : names) {
                wire.run("SELECT FROM pairs WHERE name = $1 AND at = $2", Formats.TEXT, name, "2026-02-03 04:05:06.7Z");
            }
            wire.sync().answers();
            wire.rows("INSERT INTO pairs VALUES (NULL, NULL)");
        }
        try (Wire admin = cluster.connect()) {
            admin.rows("SET datestyle = 'SQL, DMY'; SET timezone = 'Asia/Kolkata'");
            String keys = "SELECT cleave.position_of('pair', key) FROM cleave.hot_keys WHERE keyspace = 'pair'";
            assertThat(admin.rows(keys))
                    .containsExactlyInAnyOrderElementsOf(Stream.concat(
                                    names.stream()
                                            .map(name -> "ARRAY[" + literal(name) + ", '2026-02-03 04:05:06.7Z']"),
                                    Stream.of("'{NULL,NULL}'"))
                            .map(key -> admin.value("SELECT cleave.position_of('pair', " + key + ")"))
                            .toList());
            admin.rows(admin.value("SELECT sql FROM cleave.hot_keys WHERE key LIKE '%it''s%'"));
            assertThat(admin.rows("SELECT remedy FROM cleave.hot_keys WHERE key LIKE '%it''s%'"))
                    .containsExactly("none");
        }
    }

    @Test
    void theKeysOfOneHashTagAreOneKeyAndSoIsNull() {
        repeat(wire, 100, i -> "SELECT FROM tags WHERE name = 'n" + i + "'");
        repeat(wire, ENOUGH, i -> "SELECT FROM tags WHERE name = 'user:{42}:" + i + "'");
        repeat(wire, ENOUGH, i -> "SELECT FROM tags WHERE name IS NULL");
        assertThat(hot("tagged", "split_part(sql, ', ', 2)")).containsExactlyInAnyOrder("'{42}'", "NULL");
    }

    @Test
    void aRangeWhoseKeysRiseIsSaltedByItsAdvice() {
        repeat(wire, ENOUGH, i -> "INSERT INTO events (what) VALUES ('seen')");
        assertThat(hot("time", "remedy || ' ' || share")).containsExactly("salt 1.000");
        wire.rows(hot("time", "sql").get(0));
        repeat(wire, ENOUGH, i -> "INSERT INTO events (what) VALUES ('seen')");
        assertThat(hot("time_salted", "key")).isEmpty();
        assertThat(wire.value("SELECT details_at('2026-01-01')")).isEqualTo("0");
        assertThat(wire.value("""
                        SELECT count(DISTINCT node) FROM cleave.partitions
                        WHERE keyspace = 'time_salted' AND writes_per_second > 0""")).isEqualTo("2");
    }

    @Test
    void aScatterCountsOnEveryNodeAndMakesNoKeyHot() {
        wire.rows("CALL cleave.create_keyspace('scanned', 'bigint', 'ring', vnodes => 4)");
        wire.rows("CREATE TABLE scanned (k bigint); CALL cleave.shard_table('scanned', 'k', 'scanned')");
        // It still lies on home alone, where routing has no need of keys.
        repeat(wire, ENOUGH, i -> "SELECT FROM scanned WHERE k = 7");
        assertThat(hot("scanned", "key")).containsExactly("7");
        wire.rows("CALL cleave.rebalance()");
        repeat(wire, 30, i -> "DELETE FROM scanned");
        assertThat(hot("scanned", "key")).isSubsetOf("7");
        assertThat(wire.rows("""
                        SELECT round(sum(writes_per_second) / sum(sum(writes_per_second)) OVER (), 1)
                        FROM cleave.partitions WHERE keyspace = 'scanned' GROUP BY node ORDER BY 1""")).containsExactly("0.5", "0.5");
    }

    @Test
    void onlyAdministratorsSeeKeys() {
        wire.rows("CALL cleave.create_keyspace('private', 'bigint'); CREATE TABLE secrets (k bigint)");
        wire.rows("CALL cleave.shard_table('secrets', 'k', 'private')");
        wire.rows("CREATE ROLE clerk; CREATE ROLE operator IN ROLE cleave_admin");
        try (Wire other = cluster.connect()) {
            repeat(other, ENOUGH, i -> "SELECT FROM secrets WHERE k = 5");
            other.rows("SET ROLE operator");
            assertThat(other.rows("SELECT key FROM cleave.hot_keys WHERE advice <> ''"))
                    .contains("5");
            assertThat(other.rows("SELECT * FROM cleave.nodes JOIN cleave.partitions ON node = name"))
                    .isNotEmpty();
            other.rows("SET ROLE clerk");
            for (String view : List.of("hot_keys", "hot_key", "load_point", "heat_report", "busy_key")) {
                assertThat(other.query("TABLE cleave." + view).answers()).anyMatch(answer -> answer.contains("42501"));
            }
        }
    }

    private static void repeat(Wire client, int times, IntFunction<String> statement) {
        for (int i = 0; i < times; i++) {
            client.rows(statement.apply(i));
        }
    }

    private static List<String> hot(String keyspace, String column) {
        return wire.rows("SELECT " + column + " FROM cleave.hot_keys WHERE keyspace = '" + keyspace + "'");
    }

    private static List<String> busyWays() {
        return wire.rows("""
                SELECT lower_bound || ' ' || kind FROM cleave.partitions,
                  LATERAL (VALUES ('read', reads_per_second), ('write', writes_per_second)) load (kind, rate)
                WHERE keyspace = 'ways' AND rate > 0 ORDER BY lower_bound::int""");
    }
}
