package dev.cleave.admin;

import static dev.cleave.testing.Backstage.errorOf;
import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlError;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Splits, merges and drops, as a member of {@code cleave_admin} calls them. Each test has a keyspace of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class BoundsTest {
    private static final String GROUPS = "'list', groups => '{\"eu\": [\"DE\"], \"us\": [\"US\"]}'";

    private final TestCluster cluster = new TestCluster(2);

    @BeforeAll
    void declare() {
        cluster.run(
                "CREATE ROLE keeper IN ROLE cleave_admin",
                "CALL cleave.create_keyspace('empty', 'int', 'range', bounds => '{10}')",
                "CALL cleave.create_keyspace('geo', 'text, int', %s)".formatted(GROUPS),
                "CALL cleave.create_keyspace('geo_time', 'text, int', %s, inside => 'range')".formatted(GROUPS));
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void aRangeSplitsAtAKeyOrAMedianAndAMergeMovesTheSmallerSide() {
        fill("plain", "'range'");
        call(
                "split_partition('plain', 100)",
                "split_partition('plain')",
                "split_partition('plain', 0, at => 'median')");
        assertThat(call("split_partition('plain', 100)")).contains("was already split at 100");
        assertThat(partitions("plain")).containsExactly("..50 home", "50..100 home", "100..550 home", "550.. home");

        call("move_partition('plain', 100, 'n2')", "merge_partitions('plain', 100)");
        assertThat(partitions("plain")).containsExactly("..50 home", "50..550 n2", "550.. home");
        assertThat(cluster.run("SELECT rows FROM cleave.moves WHERE keyspace = 'plain'"))
                .containsExactly("450", "50");

        // A node that is being drained takes nothing, although its side is the larger.
        call("alter_node('n2', weight => 0)", "merge_partitions('plain', 50)", "alter_node('n2', weight => 1)");
        assertThat(partitions("plain")).containsExactly("..550 home", "550.. home");

        call("isolate_key('plain', 550, 'home')");
        assertThat(errorOf(() -> cluster.run("CALL cleave.merge_partitions('plain', 550)")))
                .hasMessageContaining("isolated key");
        assertThat(errorOf(() -> cluster.run("CALL cleave.split_partition('plain', 550, 'median')")))
                .hasMessageContaining("too few");
        cluster.assertSame("TABLE plain");
    }

    @Test
    void aBoundThatIsMadeDuringAMoveOutlastsIt() {
        fill("moving", "'range'");
        call("move_partition('moving', 0, 'n2', wait => false, max_rate => '1kB')", "split_partition('moving', 400)");
        assertThat(partitions("moving")).containsExactly("..400 home", "400.. home");
        cluster.node("home").run("UPDATE cleave.move SET max_rate = NULL");
        awaitMoves();
        assertThat(partitions("moving")).containsExactly("..400 n2", "400.. n2");
        cluster.assertSame("TABLE moving");
    }

    @Test
    void aHashSplitsAtATokenAndMergesByAnyKeyOfTheLaterPartition() {
        fill("hashed", "'hash'");
        assertThat(call("split_partition('hashed')")).contains("is split at the token");
        String upperHalf = "FROM hashed WHERE cleave.token(k) >= "
                + cluster.run("SELECT max(first_token) FROM cleave.partitions WHERE keyspace = 'hashed'")
                        .get(0);
        assertThat(Integer.parseInt(cluster.node("home").value("SELECT count(*) " + upperHalf)))
                .isBetween(490, 510);
        call("merge_partitions('hashed', %s)".formatted(cluster.node("home").value("SELECT min(k) " + upperHalf)));
        assertThat(partitions("hashed")).hasSize(1);
    }

    @Test
    void inAListEachCallKeepsToOneGroupAndTakesAllItsBuckets() {
        cluster.setUp(
                "CREATE TABLE visit (region text, day int, id int)",
                "INSERT INTO visit SELECT region, i / 3, i FROM generate_series(0, 89) i, unnest('{DE,US}'::text[]) region",
                "CALL cleave.create_keyspace('visit', 'text, int, int', %s, inside => 'range', salt => 2)"
                        .formatted(GROUPS),
                "CALL cleave.shard_table('visit', 'region, day, id', 'visit')");
        call(
                "split_partition('visit', '{US,10}')",
                "split_partition('visit', '{US,20}')",
                "split_partition('visit', '{DE,10}')",
                "split_partition('visit', '{DE,15}')",
                "merge_partitions('visit', '{DE,10}')",
                "drop_partitions_before('visit', '{US,25}')");
        cluster.judge().run("DELETE FROM visit WHERE region = 'US' AND day < 20");
        cluster.assertSame("TABLE visit", "SELECT * FROM visit WHERE region = 'US' AND day = 1 AND id = 3");
        awaitMoves();
        assertThat(
                        cluster.run(
                                "SELECT zone, bucket, lower_bound FROM cleave.partitions WHERE keyspace = 'visit' AND lower_bound > ''"))
                .containsExactly("eu|0|{15}", "eu|1|{15}", "us|0|{20}", "us|1|{20}");
        assertThat(cluster.node("home").value("SELECT count(*) FROM visit")).isEqualTo("120");
    }

    @Test
    void aListedValueAloneIsNoKey() {
        cluster.setUp("CALL cleave.create_keyspace('stay', 'text, int', %s, inside => 'range')".formatted(GROUPS));
        for (String routine : List.of("isolate_key", "move_partition")) {
            assertThat(errorOf(() -> cluster.run("CALL cleave." + routine + "('stay', '{DE}', 'home')")))
                    .hasMessageContaining("needs more than the listed column");
        }
        assertThat(cluster.run("SELECT cleave.node_of('stay', '{DE,1}')")).containsExactly("home");
        call("drop_keyspace('stay')");
    }

    /** Its tables have no guards until then, and the router would pass every statement on unread. */
    @Test
    void aLoneNodeDropsPartitionsOnceNothingOutsideRefersToThem() {
        try (TestCluster lone = new TestCluster(1)) {
            lone.setUp(
                    "CREATE TABLE log (day int PRIMARY KEY, id serial)",
                    "CREATE TABLE mark (day int REFERENCES log)",
                    "INSERT INTO log SELECT generate_series(0, 29)",
                    "CALL cleave.create_keyspace('day', 'int', 'range', bounds => '{10,20}')",
                    "CALL cleave.shard_table('log', 'day', 'day')");
            String drop = "CALL cleave.drop_partitions_before('day', 19)";
            assertThat(errorOf(() -> lone.run(drop)))
                    .hasMessageContaining("foreign key mark_day_fkey from plain table");
            lone.setUp("CALL cleave.shard_table('mark', 'day', 'day')", "INSERT INTO mark VALUES (1), (11)");
            try (Wire old = lone.connect();
                    Wire prepared = lone.connect()) {
                prepared.parse("count", "SELECT count(*) FROM log WHERE day < 30");
                Supplier<List<String>> count =
                        () -> prepared.bind("", "count").execute("", 0).sync().answers();
                assertThat(count.get()).contains("row 30");
                old.rows("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM mark");
                lone.run(drop);
                assertThat(count.get()).contains("row 20");
                lone.judge().run("DELETE FROM mark WHERE day < 10; DELETE FROM log WHERE day < 10");
                lone.setUp("INSERT INTO log VALUES (40)", "INSERT INTO log SELECT 41", "UPDATE log SET id = -id");
                lone.assertSame("TABLE log", "TABLE mark", "SELECT * FROM log WHERE day = 1", "COPY log TO STDOUT");
                assertThat(lone.node("home").value("SELECT count(*) FROM mark")).isEqualTo("2");
                for (String write :
                        List.of("VALUES (1)", "VALUES (1) ON CONFLICT DO NOTHING", "SELECT 1 ON CONFLICT DO NOTHING")) {
                    assertThat(errorOf(() -> lone.run("INSERT INTO log " + write)))
                            .hasMessageContaining("being dropped");
                }
                assertThat(errorOf(() -> lone.run("CREATE UNIQUE INDEX ON log (id)")))
                        .hasMessageContaining("shard key");
                old.rows("COMMIT");
            }
            eventually(
                    "the drop ends",
                    () -> lone.run("SELECT state, rows FROM cleave.moves").equals(List.of("done|11")));
            lone.setUp("INSERT INTO log VALUES (1, 1)");
            lone.assertSame("TABLE log", "TABLE mark");
        }
    }

    @Test
    void aKeyBeforeTheFirstBoundDropsNothing() {
        assertThat(call("drop_partitions_before('empty', 9)")).contains("nothing is dropped");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            CALL cleave.split_partition('none', 1)                   | 42704 | keyspace "none" does not exist
            CALL cleave.split_partition('none')                      | 42704 | keyspace "none" does not exist
            CALL cleave.split_partition('empty')                     | 55000 | too few different keys
            CALL cleave.split_partition('empty', 'x')                | 22P02 | invalid input syntax
            CALL cleave.split_partition('empty', 1, at => 'middle')  | 22023 | cannot split at 'middle'
            CALL cleave.split_partition('empty', at => 'key')        | 22023 | no key to split at
            CALL cleave.split_partition('geo_time', '{DE}')          | 22023 | more than the listed column
            CALL cleave.split_partition('geo_time', '{JP,1}')        | 23514 | in no group
            CALL cleave.merge_partitions('empty', 11)                | 42704 | has no bound at 11
            CALL cleave.merge_partitions('geo', '{US,1}')            | 42704 | first partition of its group
            CALL cleave.merge_partitions('empty', 10, 'fast')        | 22023 | invalid max_rate
            CALL cleave.drop_partitions_before('tenant', 1)          | 42809 | is hashed
            CALL cleave.drop_partitions_before('empty', NULL::int)   | 22004 | before NULL
            CALL cleave.drop_partitions_before('geo_time', '{DE,NULL}') | 22004 | before NULL
            BEGIN; CALL cleave.drop_partitions_before('empty', 10)   | 25001 | inside a transaction block
            """)
    void aMistakeIsNamed(String sql, String state, String message) {
        SqlError error = errorOf(() -> cluster.run(sql));
        assertThat(error).hasMessageContaining(message);
        assertThat(error.state()).isEqualTo(state);
    }

    private void fill(String name, String scheme) {
        cluster.setUp(
                "CREATE TABLE %s AS SELECT generate_series(0, 999) AS k".formatted(name),
                "CALL cleave.create_keyspace('%s', 'int', %s)".formatted(name, scheme),
                "CALL cleave.shard_table('%1$s', 'k', '%1$s')".formatted(name));
    }

    /** Returns what the client is told. */
    private String call(String... calls) {
        try (Wire wire = cluster.connect()) {
            wire.rows("SET ROLE keeper");
            List.of(calls).forEach(call -> wire.query("CALL cleave." + call));
            List<String> answers = wire.answers();
            assertThat(answers).noneMatch(answer -> answer.startsWith("error"));
            return String.join("\n", answers);
        }
    }

    private List<String> partitions(String keyspace) {
        return cluster.run(
                "SELECT concat(lower_bound, '..', upper_bound, ' ', node) FROM cleave.partitions WHERE keyspace = '%s'"
                        .formatted(keyspace));
    }

    private void awaitMoves() {
        eventually("the moves end", () -> cluster.node("home").value("SELECT 1 FROM cleave.open_move") == null);
    }
}
