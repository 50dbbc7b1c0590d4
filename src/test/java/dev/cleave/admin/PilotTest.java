package dev.cleave.admin;

import static dev.cleave.testing.Backstage.errorOf;
import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.catalog.Catalog;
import dev.cleave.testing.Server;
import dev.cleave.testing.TestCluster;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * A pilot whose clock the test turns, and load that the test reports. The router's own pilot works beside it, as a
 * mover that has lost its lease might, and nothing may happen twice.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PilotTest {
    private final TestCluster cluster = new TestCluster(2);
    private final Server home = cluster.node("home");
    private final Catalog catalog = Catalog.open(home.url());
    private Instant now = Instant.EPOCH;
    private final Pilot pilot = new Pilot(catalog, () -> true, () -> now);

    @BeforeAll
    void declare() {
        cluster.run(
                "CREATE ROLE keeper IN ROLE cleave_admin",
                "CREATE ROLE guest",
                "CALL cleave.create_keyspace('empty', 'int', 'range')");
    }

    @AfterEach
    void quiet() {
        home.run("DELETE FROM cleave.heat_report");
    }

    @AfterAll
    void stop() {
        pilot.close();
        catalog.close();
        cluster.close();
    }

    @Test
    void aRangeSplitsAsItGrowsAndMergesBackToTheGivenBounds() {
        fill("log", "'range', bounds => '{5000,6000}', salt => 2");
        call("alter_keyspace('log', split_size => '40kB')");
        until("log", "split");
        look(Duration.ofMinutes(1));
        assertThat(bounds("log")).hasSize(4 + 2).endsWith("5000", "6000");
        assertThat(events("log", "split")).hasSize(3).first().asString().matches("bound \\d+\\|.* split_size is 40 kB");

        String kept = bounds("log").get(2);
        call("split_partition('log', " + kept + ")");
        cluster.setUp("TRUNCATE log");
        until("log", "merge");
        look(Duration.ofMinutes(1));
        assertThat(bounds("log")).containsExactly("", kept, "5000", "6000");
    }

    @Test
    void aLargeKeyIsCutFreeAndNamedOnce() {
        fill("blob", "'range'");
        cluster.setUp(
                "DELETE FROM blob WHERE k > 500", "INSERT INTO blob SELECT 7, pad FROM blob, generate_series(1, 4)");
        call("alter_keyspace('blob', split_size => '100kB')");
        until("blob", "advise");
        look(Duration.ofMinutes(20));
        assertThat(events("blob", "advise")).singleElement().asString().contains("large key 7|", "reshard_table");
        assertThat(bounds("blob")).containsExactly("", "8", "254");
    }

    @Test
    void aBusyRangeSplitsButNotWhereItWasJustMerged() {
        fill("busy", "'range'");
        call("alter_keyspace('busy', split_rate => 150)");
        report("busy", "SELECT k, 1 FROM generate_series(800, 999) k");
        until("busy", "split");
        assertThat(bounds("busy")).containsExactly("", "900");

        call("merge_partitions('busy', 900)");
        look(Duration.ofMinutes(1));
        look(Duration.ofMinutes(1));
        assertThat(bounds("busy")).containsExactly("");
    }

    @Test
    void aRebalanceByLoadMovesWhatItsPreviewShows() {
        fill("skewed", "'range'");
        assertThat(cluster.run("TABLE cleave.rebalance_plan_by_load")).isEmpty();
        report("skewed", "VALUES (10, 5000), (20, 3000), (30, 2000)");
        assertThat(cluster.run(
                        "SET ROLE keeper",
                        "SELECT lower_bound, upper_bound, target FROM cleave.rebalance_plan_by_load"))
                .containsExactly("10|11|n2");
        call("rebalance(by => 'load')", "rebalance(by => 'load')");
        assertThat(cluster.run("SELECT lower_bound, rows FROM cleave.moves WHERE keyspace = 'skewed'"))
                .containsExactly("10|1");
        cluster.assertSame("TABLE skewed");
    }

    @Test
    void theAutopilotIsolatesAWhaleAndReleasesItWhenItIsCold() {
        fill("shop", "'hash'");
        report("shop", "SELECT k, CASE k WHEN 42 THEN 5000 ELSE 50 END FROM generate_series(0, 99) k");
        look(Duration.ofMinutes(1));
        look(Duration.ofMinutes(1));
        assertThat(events("shop", "move")).isEmpty();

        call("alter_keyspace('shop', autopilot => true, max_rate => '5MB')");
        until("shop", "move");
        eventually("the moves end", () -> home.value("SELECT 1 FROM cleave.open_move") == null);
        look(Duration.ofMinutes(1));
        assertThat(events("shop", "isolate"))
                .singleElement()
                .asString()
                .startsWith("key 42 on n2|it had 5000 requests");
        assertThat(home.rows("SELECT max_rate, rows FROM cleave.move WHERE keyspace = 'shop'"))
                .containsExactly(List.of("5242880", "1"));
        cluster.assertSame("TABLE shop");

        quiet();
        until("shop", "release");
        assertThat(cluster.run("SELECT count(*) FROM cleave.partitions WHERE pinned"))
                .containsExactly("0");
    }

    @Test
    void aKeyThatEndsInNullIsIsolatedAsACallWouldDoIt() {
        cluster.setUp(
                "CREATE TABLE pair (a int, b int)",
                "INSERT INTO pair VALUES (5, NULL), (6, 1)",
                "CALL cleave.create_keyspace('pair', 'int, int', 'range')",
                "CALL cleave.shard_table('pair', 'a, b', 'pair')");
        report("pair", "VALUES ('{5,NULL}', 1000), ('{6,1}', 300), ('{7,1}', 300), ('{8,1}', 300)");
        call("alter_keyspace('pair', autopilot => true)");
        until("pair", "isolate");
        call("alter_keyspace('pair', autopilot => false)");
        assertThat(bounds("pair")).startsWith("", "{5,NULL}", "{6}");
        call("release_key('pair', '{5,NULL}'::text)");
        cluster.assertSame("TABLE pair");
        eventually("the moves end", () -> home.value("SELECT 1 FROM cleave.open_move") == null);
    }

    @Test
    void whatARebalanceWouldRefuseIsRecordedOnce() {
        fill("tied", "'hash'");
        cluster.run("ALTER TABLE tied ADD CHECK (k > 5) NOT VALID");
        call("alter_keyspace('tied', autopilot => true)");
        report("tied", "SELECT k, 50 FROM generate_series(0, 99) k");
        until("tied", "fail");
        look(Duration.ofMinutes(2));
        look(Duration.ofMinutes(2));
        assertThat(events("tied", "fail")).singleElement().asString().contains("tied_k_check");
        assertThat(events("tied", "move")).isEmpty();
        cluster.run("DROP TABLE tied", "CALL cleave.drop_keyspace('tied')");
    }

    @Test
    void settingsHaveDefaultsAndChangeOneByOne() {
        String show =
                "SELECT split_size, split_rate, merge_size, autopilot, max_rate FROM cleave.keyspaces WHERE name = 'set'";
        call("create_keyspace('set', 'int', 'range')");
        assertThat(cluster.run(show)).containsExactly("536870912|2500|134217728|f|33554432");
        call("alter_keyspace('set', split_size => '4MB', autopilot => true)", "alter_keyspace('set', split_rate => 0)");
        assertThat(cluster.run(show)).containsExactly("4194304|0|1048576|t|33554432");
        call("alter_keyspace('set', split_size => 'off', merge_size => '1GB', autopilot => false, max_rate => '1kB')");
        assertThat(cluster.run(show)).containsExactly("0|0|1073741824|f|1024");
        for (String secret : List.of("TABLE cleave.events", "CALL cleave.alter_keyspace('set')")) {
            assertThat(errorOf(() -> cluster.run("SET ROLE guest", secret)).state())
                    .isEqualTo("42501");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            'none', autopilot => true       | does not exist
            'tenant', split_size => '1GB'   | is hashed
            'empty', split_size => 'large'  | invalid split_size
            'empty', split_size => '1kB'    | invalid split_size
            'empty', merge_size => '1e30TB' | invalid merge_size
            'empty', merge_size => '300MB'  | more than half
            'empty', split_rate => -1       | split_rate must
            'empty', split_rate => 'NaN'    | split_rate must
            'empty', max_rate => 'fast'     | invalid max_rate
            """)
    void aBadSettingIsNamed(String arguments, String message) {
        assertThat(errorOf(() -> call("alter_keyspace(" + arguments + ")"))).hasMessageContaining(message);
    }

    /** 1,000 rows of about 230 bytes. */
    private void fill(String name, String scheme) {
        cluster.setUp(
                "CREATE TABLE %s (k int, pad text)".formatted(name),
                "INSERT INTO %s SELECT generate_series(0, 999), repeat('x', 200)".formatted(name),
                "CALL cleave.create_keyspace('%s', 'int', %s)".formatted(name, scheme),
                "CALL cleave.shard_table('%1$s', 'k', '%1$s')".formatted(name));
    }

    /** As a router would, given a query for keys and their reads a second. The report lasts an hour. */
    private void report(String keyspace, String rates) {
        home.run("""
                INSERT INTO cleave.heat_report (router, keyspace_id, reported_at, points, keys, inserts, keyed, variety)
                SELECT gen_random_uuid(), id, now() + '1 hour',
                  jsonb_agg(jsonb_build_object('position', at, 'keyed', true, 'reads', rate, 'writes', 0)),
                  jsonb_agg(jsonb_build_object('position', at, 'key', encode(cleave.ordered(k), 'hex'), 'several', false,
                    'statements', 10 * rate, 'requests', rate)), '[]', sum(rate), count(*)
                FROM (%s) r (k, rate), cleave.keyspace, encode(cleave.position_of(name, k), 'hex') at
                WHERE name = '%s' GROUP BY id""".formatted(rates, keyspace));
    }

    private void look(Duration later) {
        now = now.plus(later);
        catalog.refresh();
        pilot.look();
    }

    private void until(String keyspace, String action) {
        eventually("the pilot does a " + action, () -> {
            look(Duration.ofMinutes(4));
            return !events(keyspace, action).isEmpty();
        });
    }

    private List<String> events(String keyspace, String action) {
        return cluster.run(
                "SET ROLE keeper",
                "SELECT subject, reason FROM cleave.events WHERE (keyspace, action) = ('%s', '%s')"
                        .formatted(keyspace, action));
    }

    private List<String> bounds(String keyspace) {
        return cluster.run(
                "SELECT coalesce(lower_bound, '') FROM cleave.partitions WHERE keyspace = '%s' AND coalesce(bucket, 0) = 0"
                        .formatted(keyspace));
    }

    private void call(String... calls) {
        for (String call : calls) {
            cluster.run("SET ROLE keeper", "CALL cleave." + call);
        }
    }
}
