package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.testing.Backstage.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.Backstage;
import dev.cleave.testing.Backstage.Transaction;
import dev.cleave.testing.Servers;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Declaring keyspaces and keys of every scheme. The keyspace "geo" is older than n2, and is spread over both zones. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class KeyspacesTest {
    private static final String GROUPS = "groups => '{\"eu\": [\"DE\", \"FR\"], \"us\": [\"US\"]}'";

    private final Backstage cluster = new Backstage(1);

    @BeforeAll
    void spreadAList() {
        cluster.createRole("operator", "IN ROLE cleave_admin");
        cluster.ddl("CREATE TABLE people (region text, id int, PRIMARY KEY (id, region))");
        cluster.call(
                "CALL cleave.alter_node('home', zone => 'us')",
                "CALL cleave.create_keyspace('geo', 'text, bigint', 'list', " + GROUPS + ")",
                "CALL cleave.shard_table('people', 'region, id', 'geo')");
        cluster.add(Servers.start(), ", zone => 'eu'");
        cluster.call("CALL cleave.rebalance()");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'int', 'modulo'                                           | 22023 | no scheme "modulo"
            'int', NULL                                               | 22023 | no scheme
            NULL                                                      | 22023 | the type of each column
            'int,'                                                    | 22023 | the type of each column
            'int, numeric(9,2)'                                       | 0A000 | type numeric
            repeat('int,', 16) + 'int'                                | 22023 | at most 16 columns
            'int', vnodes => 8, salt => 2                             | 22023 | takes no vnodes or salt
            'int', 'ring', bounds => '{1}'                            | 22023 | takes no bounds
            'text', 'range', hash_tags => true, inside => 'hash'      | 22023 | takes no hash_tags or inside
            'int', 'range', groups => '{}'                            | 22023 | takes no groups
            'int', 'list', groups => '{"a": [1]}', salt => 2          | 22023 | "hash" inside takes no salt
            'int', 'list', groups => '{"a": [1]}', inside => 'ring'   | 22023 | "ring" inside
            'int', hash_tags => true                                  | 22023 | needs a text column
            'int', 'ring', vnodes => 0                                | 22023 | from 1 to 4096
            'int', 'range', salt => 257                               | 22023 | from 1 to 256
            'int', 'range', bounds => '{10,9}'                        | 22023 | '9' must come before '10'
            'int', 'range', bounds => '{1,01}'                        | 22023 | given twice
            'int', 'range', bounds => '{1,NULL}'                      | 22023 | cannot hold NULL
            'int', 'range', bounds => '{x}'                           | 22P02 | "x"
            'int, int', 'range', bounds => '{{1,2,3}}'                | 22023 | is not a key of (integer, integer)
            'text', 'range', bounds => ARRAY[repeat('a', 1023)]       | 54000 | limit of 1024
            'int', 'range', salt => 2, bounds => array_fill('1'::text, '{8192}') | 22023 | at most 16384 partitions
            'int', 'list'                                             | 22023 | needs groups
            'int', 'list', groups => '[1]'                            | 22023 | needs groups
            'int', 'list', groups => '{"": [1]}'                      | 22023 | name of its zone
            'int', 'list', groups => '{"a": 1}'                       | 22023 | group "a" must be an array
            'int', 'list', groups => '{"a": []}'                      | 22023 | group "a" must be an array
            'text', 'list', groups => '{"a": [["x"]]}'                | 22023 | group "a" must be an array
            'int', 'list', groups => '{"a": [1], "b": ["01"]}'        | 22023 | in both group "a" and group "b"
            'int', 'list', groups => jsonb_build_object('a', array_fill(1, '{10001}')) | 22023 | at most 10000 values
            """)
    void aBadArgumentIsNamed(String arguments, String state, String cause) {
        assertThat(failure("CALL cleave.create_keyspace('x', " + arguments.replace("+", "||") + ")"))
                .startsWith(state)
                .contains(cause);
    }

    @Test
    void aKeyThatDoesNotFitIsRefused() {
        cluster.ddl("""
                CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
                CREATE TABLE odd (region text, id int, name text COLLATE loose)""");
        String call = "CALL cleave.shard_table('odd', %s)";
        assertThat(failure(call.formatted("'region', 'geo'")))
                .startsWith("42804")
                .contains("(text, bigint)");
        assertThat(failure(call.formatted("'id, region', 'geo'")))
                .startsWith("42804")
                .contains("column id");
        assertThat(failure(call.formatted("'id, id'"))).startsWith("42701");
        assertThat(failure(call.formatted("'id, \"region'"))).startsWith("42703");
        assertThat(failure(call.formatted("'id,'"))).startsWith("42703");
        assertThat(failure(call.formatted("NULL"))).startsWith("42703");
        assertThat(failure(call.formatted("'id, name'"))).contains("column name has a nondeterministic collation");
        assertThat(failure("SELECT cleave.node_of('geo', '{DE}')")).contains("has 2 columns, not 1");
        assertThat(failure("SELECT cleave.node_of('geo', 42)")).contains("is not a key of (text, bigint)");
    }

    @Test
    void boundsAndGroupsAreReadInTheCallersSettingsAndShownInTheReaders() {
        try (Transaction t = cluster.begin("operator")) {
            t.query("SELECT set_config('TimeZone', 'Asia/Tokyo', true), set_config('DateStyle', 'ISO, DMY', true)");
            t.call("""
                    CALL cleave.create_keyspace('log', 'date, timestamptz, text', 'list', groups => '{"eu": ["01/02/2026"]}',
                      inside => 'range', salt => 2, bounds => ARRAY['01/03/2026', '{01/03/2026,m}'])""");
            t.query("SELECT set_config('TimeZone', 'UTC', true), set_config('DateStyle', 'ISO, MDY', true)");
            assertThat(t.query("SELECT zone, bucket, lower_bound FROM cleave.partitions WHERE keyspace = 'log'"))
                    .hasSize(6)
                    .endsWith("eu|1|null", "eu|1|{\"2026-02-28 15:00:00+00\"}", "eu|1|{\"2026-02-28 15:00:00+00\",m}");
            assertThat(t.query("SELECT groups FROM cleave.keyspaces WHERE name = 'log'"))
                    .containsExactly("{\"eu\": [\"2026-02-01\"]}");
        }
    }

    @Test
    void aBoundMayBeAPrefixOrLieJustAfterAKey() {
        try (Transaction t = cluster.begin("operator")) {
            t.call("CALL cleave.create_keyspace('pairs', 'int, text', 'range', bounds => '{{5,a},{5,b}}')");
            assertThat(t.query("""
                            SELECT cleave.key_text('pairs', cleave.position_of('pairs', ARRAY[5])),
                              cleave.key_text('pairs', set_byte(cleave.position_of('pairs', '{5,a}'), 11, 1))""")).containsExactly("{5}|after {5,a}");
        }
    }

    @Test
    void aValueInNoGroupIsRefusedEvenOnHome() {
        String refusal = "23514 cleave: the value 'JP' is in no group of keyspace \"local\"";
        String shard = "CALL cleave.shard_table('shops', 'region', 'local')";
        cluster.ddl("CREATE TABLE shops (region text)");
        cluster.node(HOME).run("INSERT INTO shops VALUES ('DE'), ('JP')");
        cluster.call("CALL cleave.create_keyspace('local', 'text', 'list', " + GROUPS + ")");
        assertThat(failure(shard)).isEqualTo(refusal);
        cluster.node(HOME).run("DELETE FROM shops WHERE region = 'JP'");
        cluster.call(shard);
        for (String write : List.of("INSERT INTO shops VALUES ('JP')", "UPDATE shops SET region = 'JP'")) {
            assertThat(errorOf(() -> cluster.node(HOME).run(write))).hasToString(refusal);
        }
        assertThat(cluster.node(HOME).value("DELETE FROM shops RETURNING region"))
                .isEqualTo("DE");
        cluster.ddl("DROP TABLE shops");
        cluster.call("CALL cleave.drop_keyspace('local')");
    }

    @Test
    void aConstraintMustHoldEveryColumnOfTheKey() {
        assertThat(ddlFailure("CREATE UNIQUE INDEX ON people (region, (people))"))
                .contains("does not hold the shard key");
        assertThat(ddlFailure("ALTER TABLE people ADD EXCLUDE (id WITH =)")).contains("column region of the shard key");
        cluster.ddl("CREATE TABLE pets (region text, id int, owner int)");
        cluster.call("CALL cleave.shard_table('pets', 'region, id', 'geo')");
        assertThat(ddlFailure("ALTER TABLE pets ADD FOREIGN KEY (owner, region) REFERENCES people"))
                .contains("does not pair the shard keys");
        cluster.ddl("ALTER TABLE pets ADD FOREIGN KEY (id, region) REFERENCES people");
        cluster.ddl("DROP TABLE pets");
    }

    @Test
    void eachColumnOfAKeyMayBeRenamedAndNothingElse() {
        cluster.ddl("CREATE TABLE notes (\"a, \"\"b\"\"\" text, \"Id\" int)");
        cluster.call("CALL cleave.shard_table('notes', '\"a, \"\"b\"\"\", Id', 'geo')");
        assertThat(ddlFailure("ALTER TABLE notes DROP \"Id\""))
                .contains("cannot drop column \"Id\", a part of the shard key");
        assertThat(ddlFailure("ALTER TABLE notes ALTER \"Id\" TYPE bigint")).contains("cannot change the type");
        cluster.ddl("ALTER TABLE notes RENAME \"Id\" TO id");
        assertThat(cluster.query("SELECT key FROM cleave.tables WHERE table_name = 'notes'"))
                .containsExactly("\"a, \"\"b\"\"\", id");
        cluster.node("n2").run("INSERT INTO notes VALUES ('DE', 1)");
        assertThat(errorOf(() -> cluster.node("n2").run("INSERT INTO notes VALUES ('US', 1)"))
                        .toString())
                .contains("does not own this row");
    }

    @Test
    void aReshapeTakesRowsToTheirZonesOrLeavesThemAll() {
        String shard = "CALL cleave.shard_table('visits', 'region, r', 'geo')";
        cluster.ddl("CREATE TABLE visits (r int, region text)");
        cluster.node(HOME).run("INSERT INTO visits VALUES (1, 'DE'), (NULL, 'FR'), (3, 'US'), (4, 'JP')");
        assertThat(failure(shard)).startsWith("23514").contains("'JP'");
        cluster.node(HOME).run("DELETE FROM visits WHERE r = 4");
        cluster.call(shard);
        assertThat(cluster.everywhere("SELECT string_agg(region, ' ' ORDER BY region) FROM visits"))
                .containsExactly("US", "DE FR");
    }

    @Test
    void aValueIsAddedToAListWithoutTakingRowsOutOfTheirZone() {
        String reshard = "CALL cleave.reshard_table('guests', 'region, id', 'wider')";
        cluster.ddl("CREATE TABLE guests (region text, id int)");
        cluster.node(HOME).run("INSERT INTO guests VALUES ('DE', 1), ('US', 2)");
        cluster.call("CALL cleave.shard_table('guests', 'region, id', 'geo')");
        cluster.call("""
                CALL cleave.create_keyspace('wider', 'text, bigint', 'list', groups => '{"eu": ["DE", "IT"], "us": ["US"]}')""");
        assertThat(failure(reshard)).startsWith("55000").contains("partitions of zone \"eu\" on node \"home\"");
        cluster.call("CALL cleave.move_partition('wider', '{DE,1}', 'n2')");
        assertThat(failure(reshard)).startsWith("55000");
        cluster.call("CALL cleave.rebalance()");
        cluster.call(reshard);
        assertThat(cluster.everywhere("SELECT string_agg(region, ' ') FROM guests"))
                .containsExactly("US", "DE");
    }

    @Test
    void verifyFindsRowsAndPartitionsOutsideTheirZone() {
        String verify = "SELECT problem, node, object FROM cleave.verify()";
        assertThat(cluster.query(verify)).isEmpty();
        cluster.node(HOME).run("UPDATE cleave.node SET zone = 'asia' WHERE name = 'n2'");
        cluster.node(HOME).run("""
                SET session_replication_role = replica; SET cleave.mover = on; INSERT INTO people VALUES ('DE', 1)""");
        List<String> problems = cluster.query(verify);
        cluster.node(HOME).run("DELETE FROM people");
        cluster.node(HOME).run("UPDATE cleave.node SET zone = 'eu' WHERE name = 'n2'");
        assertThat(problems)
                .containsExactly("misplaced rows|home|people", "partition outside its zone|n2|keyspace geo");
    }

    private String failure(String call) {
        return errorOf(() -> cluster.as("operator", t -> t.call(call))).toString();
    }

    private String ddlFailure(String ddl) {
        return errorOf(() -> cluster.ddl(ddl)).toString();
    }
}
