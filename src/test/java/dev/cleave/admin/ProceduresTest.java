package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.testing.Backstage.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlError;
import dev.cleave.testing.Backstage;
import dev.cleave.testing.Backstage.Transaction;
import dev.cleave.testing.Servers;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ProceduresTest {
    private final Backstage cluster = new Backstage(1);

    @BeforeAll
    void addANodeAndRoles() {
        cluster.createRole("app", "");
        cluster.createRole("operator", "IN ROLE cleave_admin");
        cluster.ddl(
                "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app; ALTER DEFAULT PRIVILEGES GRANT ALL ON ROUTINES TO app");
        cluster.add(Servers.start(), ", weight => 3, zone => 'eu'");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void anAdministratorWhoIsNoSuperuserCanDoItAll() {
        cluster.ddl("CREATE DOMAIN code AS varchar(9); CREATE TABLE items (code code); CREATE TABLE units (id int)");
        cluster.node(HOME).run("INSERT INTO units VALUES (1)");
        for (String call : List.of(
                "create_keyspace(key_type => 'code', name => 'codes')",
                "shard_table('items', 'code', keyspace => 'codes')",
                "shard_table('items', 'code', 'codes')",
                "replicate_table('units')",
                "create_keyspace('spare', 'uuid')",
                "drop_keyspace('spare')",
                "rebalance()")) {
            cluster.as("operator", t -> t.call("CALL cleave." + call));
        }
        cluster.as("operator", t -> {
            assertThat(t.query("SELECT name, weight, zone FROM cleave.nodes"))
                    .containsExactly("home|1|null", "n2|3|eu");
            assertThat(t.query("SELECT node, slots FROM cleave.partitions WHERE keyspace = 'codes'"))
                    .containsExactly("home|4096", "n2|12288");
            assertThat(t.query("SELECT name, key_type, scheme, nodes, tables FROM cleave.keyspaces"))
                    .contains("codes|text|hash|2|1")
                    .noneMatch(row -> row.startsWith("spare"));
            assertThat(t.query("SELECT * FROM cleave.tables"))
                    .contains("items|sharded|codes|code|null", "units|replicated|null|null|null");
            assertThat(t.query("SELECT * FROM cleave.row_counts()"))
                    .contains("items|home|0", "items|n2|0", "units|home|1", "units|n2|1");
            assertThat(t.query("SELECT count(*) FROM cleave.routers")).containsExactly("1");
            assertThat(t.query("SELECT cleave.node_of('codes', 'a')")).hasSize(1);
            assertThat(t.query("SELECT * FROM cleave.verify()")).isEmpty();
            assertThat(t.query("SELECT url FROM cleave.nodes").toString()).doesNotContain(Servers.PASSWORD);
        });
    }

    @Test
    void otherRolesCanNeitherAdministerNorReadSecrets() {
        assertThat(errorOf(() -> cluster.as("app", t -> t.call("CALL cleave.create_keyspace('mine', 'int')")))
                        .state())
                .isEqualTo("42501");
        assertThat(cluster.everywhere("""
                        SELECT string_agg(relname, ', ' ORDER BY relname) FROM pg_class
                        WHERE relnamespace = 'cleave'::regnamespace AND relkind IN ('r', 'v')
                          AND has_table_privilege('app', oid, 'SELECT, INSERT, UPDATE, DELETE, TRIGGER')"""))
                .as("only those for a role's own messages and counters are open")
                .containsOnly("adding, counter_shares, counters, outbox, sending");
        assertThat(cluster.everywhere("SELECT has_function_privilege('app', 'cleave.adopt_facts(text)', 'EXECUTE')"))
                .containsOnly("f");
        assertThat(cluster.everywhere("SELECT has_table_privilege('operator', 'cleave.node', 'SELECT')"))
                .containsOnly("f");
    }

    @Test
    void aReaderOfAllDataSeesNoSecret() {
        String secrets = "SELECT (SELECT count(secret) FROM cleave.cluster) + (SELECT count(url) FROM cleave.node)";
        assertThat(cluster.node(HOME).value(secrets)).isEqualTo("2");
        assertThat(cluster.node(HOME).value("SET ROLE pg_read_all_data; " + secrets))
                .isEqualTo("0");
    }

    @Test
    void everyRoutineThatRunsAsASuperuserFixesItsSearchPath() {
        assertThat(cluster.query("""
                        SELECT proname FROM pg_proc WHERE pronamespace = 'cleave'::regnamespace AND prosecdef
                          AND 'search_path=pg_catalog, pg_temp' <> ALL (coalesce(proconfig, '{}'))""")).isEmpty();
    }

    @Test
    void noRoutineThatForbidsAScanIsCompiledForItsCost() {
        assertThat(cluster.query("""
                        SELECT proname FROM pg_proc WHERE pronamespace = 'cleave'::regnamespace
                          AND 'enable_seqscan=off' = ANY (proconfig) AND 'jit=off' <> ALL (proconfig)""")).isEmpty();
    }

    @Test
    void withoutARouterTheyFailClearly() {
        for (String sql : List.of("CALL cleave.rebalance()", "SELECT * FROM cleave.verify()")) {
            assertThat(errorOf(() -> cluster.node(HOME).run(sql)).toString())
                    .startsWith("0A000")
                    .endsWith("works only through a router");
        }
    }

    @Test
    void badArgumentsAreNamed() {
        cluster.ddl("""
                CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
                CREATE TABLE odd (id bigint, price numeric, name text COLLATE loose); CREATE VIEW seen AS SELECT 1 AS id;
                CREATE TABLE taken (id int)""");
        cluster.call(
                "CALL cleave.create_keyspace('narrow', 'int')", "CALL cleave.shard_table('taken', 'id', 'narrow')");
        Map.ofEntries(
                        Map.entry("create_keyspace('narrow', 'int')", "42710"),
                        Map.entry("create_keyspace('a b', 'int')", "22023"),
                        Map.entry("create_keyspace('x', 'int', 'modulo')", "22023"),
                        Map.entry("create_keyspace('x', 'float8')", "0A000"),
                        Map.entry("create_keyspace('x', 'nothing')", "42704"),
                        Map.entry("drop_keyspace('narrow')", "2BP01"),
                        Map.entry("drop_keyspace('x')", "42704"),
                        Map.entry("shard_table('odd', 'absent')", "42703"),
                        Map.entry("shard_table('odd', 'price')", "0A000"),
                        Map.entry("shard_table('odd', 'name')", "0A000"),
                        Map.entry("shard_table('odd', 'id', 'narrow')", "42804"),
                        Map.entry("shard_table('odd', 'id', 'x')", "42704"),
                        Map.entry("shard_table('seen', 'id')", "0A000"),
                        Map.entry("shard_table(NULL, 'id')", "22023"),
                        Map.entry("unshard_table('seen')", "0A000"),
                        Map.entry("replicate_table('pg_class')", "0A000"),
                        Map.entry("add_node('n2', 'postgresql://127.0.0.1')", "42710"),
                        Map.entry("add_node('n9', 'postgresql://127.0.0.1', weight => -1)", "22023"))
                .forEach((call, state) -> assertThat(errorOf(() -> cluster.call("CALL cleave." + call))
                                .toString())
                        .as(call)
                        .startsWith(state));
    }

    @Test
    void aDeclarationIsUndoneWithItsTransaction() {
        cluster.ddl("CREATE TABLE undone (id date)");
        try (Transaction t = cluster.begin("postgres")) {
            t.call("CALL cleave.shard_table('undone', 'id')");
            assertThat(t.query("SELECT keyspace FROM cleave.tables WHERE table_name = 'undone'"))
                    .containsExactly("default_date");
            assertThat(errorOf(() -> t.call("CALL cleave.rebalance()")).state()).isEqualTo("25001");
        }
        assertThat(cluster.everywhere("SELECT count(*) FROM cleave.keyspace WHERE name = 'default_date'"))
                .containsOnly("0");
    }

    @Test
    void thePlanCountsRowsThatEvenItsCallerCannotSee() {
        cluster.ddl(
                "CREATE TABLE hidden (id int); ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
        cluster.node(HOME).run("INSERT INTO hidden SELECT generate_series(1, 20000)");
        cluster.call("CALL cleave.create_keyspace('full', 'int')", "CALL cleave.shard_table('hidden', 'id', 'full')");
        String plan =
                "SELECT source, target, round(bytes / 28.0, -3) FROM cleave.rebalance_plan WHERE keyspace = 'full'";
        cluster.as("operator", t -> assertThat(t.query(plan)).containsExactly("home|n2|15000"));
        cluster.ddl("DROP TABLE hidden");
    }

    @Test
    void rebalanceNamesEveryObstacleWithItsRemedy() {
        cluster.ddl("CREATE TABLE bad (id int, EXCLUDE (id WITH =), a int, key int GENERATED ALWAYS AS (a) STORED)");
        cluster.call("CALL cleave.create_keyspace('bad', 'int')", "CALL cleave.shard_table('bad', 'key', 'bad')");
        SqlError error = errorOf(() -> cluster.call("CALL cleave.rebalance()"));
        cluster.ddl("DROP TABLE bad");
        assertThat(error.toString()).startsWith("0A000 cleave: ").contains("bad_id_excl", "generated column");
        assertThat(error.field(SqlError.HINT)).contains("key WITH =", "DROP EXPRESSION");
    }

    @Test
    void verifyFindsMisplacedRowsAndDrift() {
        cluster.ddl("CREATE TABLE lost (id bigint); CREATE TABLE late (id bigint)");
        cluster.call("CALL cleave.shard_table('lost', 'id')", "CALL cleave.rebalance()");
        cluster.node(HOME).run("ALTER TABLE lost DISABLE TRIGGER ALL; INSERT INTO lost VALUES (42)");
        cluster.node("n2").run("ALTER TABLE late ADD extra int");
        List<String> problems = cluster.query("SELECT problem, node, object FROM cleave.verify()");
        cluster.ddl("DROP TABLE lost, late");
        assertThat(problems).containsExactly("misplaced rows|home|lost", "schema drift|n2|table public.late");
    }
}
