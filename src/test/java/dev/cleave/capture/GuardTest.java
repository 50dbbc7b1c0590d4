package dev.cleave.capture;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.testing.Backstage.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlError;
import dev.cleave.model.Distribution;
import dev.cleave.sql.Quote;
import dev.cleave.testing.Backstage;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class GuardTest {
    private final Backstage cluster = new Backstage(2);

    @BeforeAll
    void createKeyspacesAndRole() {
        cluster.call(
                "CALL cleave.create_keyspace('k', 'bigint')",
                "CALL cleave.create_keyspace('other', 'bigint')",
                "CALL cleave.rebalance()");
        cluster.createRole("app", "");
        cluster.ddl("GRANT CREATE ON SCHEMA public TO app");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void theGuardNodeOfAndTheRouterAgreeOnEveryOwner() {
        Map<String, List<String>> keys = Map.of(
                "int2", List.of("1", "-7", "42"),
                "varchar", List.of("", "Zoë", "it's"),
                "uuid", List.of("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12"),
                "date", List.of("2026-01-01", "2026-01-02", "1999-12-31"),
                "timestamp", List.of("2026-01-01 10:00:00", "2026-01-01 11:00:00"),
                "timestamptz", List.of("2026-01-01 10:00:00+02", "2026-01-01 10:00:00+03"));
        keys.keySet()
                .forEach(type -> cluster.as("postgres", t -> {
                    t.ddl("CREATE DOMAIN d_%1$s AS %1$s; CREATE TABLE t_%1$s (\"a \"\"key\" d_%1$s)".formatted(type));
                    t.call("CALL cleave.shard_table('t_%s', 'a \"key')".formatted(type));
                }));
        cluster.call("CALL cleave.rebalance()");
        keys.forEach((type, values) -> {
            var keyspace = cluster.catalog().current().keyspaceOf((Distribution.Sharded) distributionOf("t_" + type));
            for (String value : values) {
                var key = List.of(keyspace.function().types().get(0).readText(value));
                String owner = keyspace.function().ownerOf(key, keyspace.placement());
                assertThat(acceptors("t_" + type, Quote.literal(value))).containsExactly(owner);
                assertThat(cluster.query(
                                "SELECT cleave.node_of('%s', %s)".formatted(keyspace.name(), Quote.literal(value))))
                        .containsExactly(owner);
            }
            assertThat(acceptors("t_" + type, "NULL"))
                    .isEqualTo(cluster.query("SELECT cleave.node_of('%s', NULL)".formatted(keyspace.name())));
        });
    }

    @Test
    void tablesThatLieOnHomePayNothingThereAndAreClosedElsewhere() {
        cluster.ddl("CREATE TABLE plain (id int); CREATE TABLE unspread (id int)");
        cluster.call("CALL cleave.create_keyspace('new', 'int')", "CALL cleave.shard_table('unspread', 'id', 'new')");
        assertThat(acceptors("plain", "42")).containsExactly(HOME);
        assertThat(acceptors("unspread", "42")).containsExactly(HOME);
        assertThat(cluster.query(
                        "SELECT tgname FROM pg_trigger WHERE tgrelid::regclass::text IN ('plain', 'unspread')"))
                .isEmpty();
    }

    @Test
    void theGuardOutlivesWhatATablesOwnerDoes() {
        cluster.as(
                "app",
                t -> t.ddl("CREATE TABLE mine (id bigint); CREATE FUNCTION nothing() RETURNS trigger"
                        + " LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"));
        cluster.call("CALL cleave.shard_table('mine', 'id', 'k')");
        for (String ddl : List.of(
                "ALTER TABLE mine DISABLE TRIGGER USER",
                "DROP TRIGGER \"Cleave_guard\" ON mine",
                "CREATE OR REPLACE TRIGGER \"Cleave_guard\" AFTER INSERT ON mine FOR EACH ROW EXECUTE FUNCTION nothing()",
                "ALTER TABLE mine RENAME id TO number")) {
            cluster.as("app", t -> t.ddl(ddl));
            assertThat(acceptors("mine", "42")).as(ddl).containsExactly("n2");
        }
        assertThat(distributionOf("mine")).isEqualTo(new Distribution.Sharded("k", "number"));
        String guard = cluster.node("n2").value("SELECT tgfoid FROM pg_trigger WHERE tgrelid = 'mine'::regclass");
        cluster.as("app", t -> t.ddl("DROP TABLE mine"));
        assertThat(cluster.node("n2").value("SELECT 1 FROM pg_proc WHERE oid = " + guard))
                .isNull();
    }

    @Test
    void nativePartitionsFollowTheirParentAndStayShardedWhenDetached() {
        cluster.ddl("CREATE TABLE events (id bigint) PARTITION BY RANGE (id); CREATE TABLE filled (id bigint)");
        cluster.call("CALL cleave.shard_table('events', 'id', 'k')");
        cluster.ddl("CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (100)");
        assertThat(acceptors("events", "42")).containsExactly("n2");
        cluster.ddl("ALTER TABLE events DETACH PARTITION early");
        assertThat(distributionOf("early")).isEqualTo(new Distribution.Sharded("k", "id"));
        cluster.node(HOME).run("INSERT INTO filled VALUES (42)");
        assertRefused("ALTER TABLE events ATTACH PARTITION filled DEFAULT", "has rows only on home");
    }

    @Test
    void ddlThatTheNodesCouldNotKeepIsRefused() {
        cluster.ddl("""
                CREATE TABLE a (id bigint PRIMARY KEY, x bigint, during int4range, UNIQUE (id, x));
                CREATE TABLE b (id bigint, x bigint); CREATE TABLE c (id bigint); CREATE TABLE p (id bigint PRIMARY KEY);
                CREATE TABLE r (id bigint PRIMARY KEY)""");
        cluster.call(
                "CALL cleave.shard_table('a', 'id', 'k')",
                "CALL cleave.shard_table('b', 'id', 'k')",
                "CALL cleave.shard_table('c', 'id', 'other')",
                "CALL cleave.replicate_table('r')");
        assertRefused("ALTER TABLE b SET UNLOGGED, ADD UNIQUE (x) INCLUDE (id)", "the table is unlogged");
        assertRefused("ALTER TABLE a ADD EXCLUDE USING gist (during WITH &&)", "exclusion constraint");
        assertRefused("ALTER TABLE b ADD FOREIGN KEY (x, id) REFERENCES a (id, x)", "does not pair");
        assertRefused("ALTER TABLE c ADD FOREIGN KEY (id) REFERENCES a", "two keyspaces");
        assertRefused("ALTER TABLE b ADD FOREIGN KEY (x) REFERENCES p", "to plain table");
        assertRefused("ALTER TABLE p ADD FOREIGN KEY (id) REFERENCES a", "from plain table");
        assertRefused("ALTER TABLE r ADD FOREIGN KEY (id) REFERENCES a", "from replicated table");
        assertRefused("ALTER TABLE r ADD FOREIGN KEY (id) REFERENCES p", "from replicated table");
        assertRefused("ALTER TABLE r SET UNLOGGED", "unlogged");
        assertRefused("CREATE TABLE heir () INHERITS (b)", "inherits");
        assertRefused("ALTER TABLE b DROP id", "cannot drop column id");
        assertRefused("ALTER TABLE b ALTER id TYPE text", "cannot change the type");
        assertRefused("ALTER ROLE postgres PASSWORD 'other'", "routers log in");
        cluster.ddl("ALTER TABLE b ADD FOREIGN KEY (id) REFERENCES a, ADD FOREIGN KEY (x) REFERENCES r");
    }

    @Test
    void aTransactionMayDeclareATableAfterItsForeignKey() {
        cluster.as("postgres", t -> {
            t.ddl("CREATE TABLE shops (id bigint PRIMARY KEY); CREATE TABLE tills (shop bigint REFERENCES shops)");
            t.call("CALL cleave.shard_table('tills', 'shop', 'k')");
            t.call("CALL cleave.shard_table('shops', 'id', 'k')");
        });
        assertThat(acceptors("shops", "42")).containsExactly("n2");
    }

    @Test
    void aRowThatDepartsWithoutARouterFailsTheCommit() {
        cluster.ddl("CREATE TABLE leaving (id bigint); GRANT ALL ON leaving TO app");
        cluster.call("CALL cleave.shard_table('leaving', 'id', 'k')");
        String depart = "SET LOCAL ROLE app; SELECT cleave.allow_departures(); INSERT INTO leaving VALUES (42)";
        assertThat(errorOf(() -> cluster.node(HOME).run(depart)).getMessage()).contains("does not own this row");
        for (String call : List.of("take_departures(0)", "stage_arrivals('', '')", "store_arrivals('')")) {
            assertThat(errorOf(() -> cluster.node(HOME).run(depart + "; SELECT cleave." + call))
                            .state())
                    .isEqualTo("42501");
        }
    }

    private void assertRefused(String ddl, String words) {
        SqlError error = errorOf(() -> cluster.ddl(ddl));
        assertThat(error.toString()).startsWith("0A000 cleave: ").contains(words);
        assertThat(error.field(SqlError.HINT)).isNotBlank();
    }

    private Distribution distributionOf(String table) {
        int oid = Integer.parseInt(cluster.node(HOME).value("SELECT '" + table + "'::regclass::int"));
        return cluster.catalog().current().distributionOf(oid);
    }

    private List<String> acceptors(String table, String key) {
        return List.of(HOME, "n2").stream()
                .filter(node -> {
                    try {
                        cluster.node(node).run("INSERT INTO %s VALUES (%s)".formatted(table, key));
                        return true;
                    } catch (SqlError e) {
                        assertThat(e.state()).as(e.getMessage()).isEqualTo("0A000");
                        return false;
                    }
                })
                .toList();
    }
}
