package dev.cleave.admin;

import static dev.cleave.testing.Backstage.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.sql.Quote;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Formats;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ThroughRouterTest {
    private final TestCluster cluster = new TestCluster(2);

    @BeforeAll
    void createRoles() {
        cluster.run(
                "CREATE ROLE app LOGIN PASSWORD 'app'",
                "CREATE ROLE operator LOGIN PASSWORD 'operator' IN ROLE cleave_admin",
                "GRANT CREATE ON SCHEMA public TO app");
    }

    @AfterEach
    void allNodesAgree() {
        assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void noSettingAndNoRewriteGetsARowPastAListsGroups() {
        Map<String, String> odd = Map.of("standard_conforming_strings", "off", "bytea_output", "escape");
        try (Wire app = as("app", odd);
                Wire operator = as("operator", odd)) {
            app.rows("CREATE TABLE shops (region text, id int)");
            operator.rows("""
                    CALL cleave.create_keyspace('geo', 'text, int', 'list', groups => $${"it's": ["a\\\\b", "%s"]}$$,
                      inside => 'range', bounds => '{92}')""");
            operator.rows("CALL cleave.shard_table('shops', 'region, id', 'geo')");
            app.rows("INSERT INTO shops VALUES ($$a\\b$$, 1), ('%s', 92)");
            assertThat(errorOf(() -> app.rows("INSERT INTO shops VALUES (NULL, 1)"))
                            .toString())
                    .isEqualTo("23514 cleave: the value NULL is in no group of keyspace \"geo\"");
            assertThat(errorOf(() -> app.rows("ALTER TABLE shops ALTER region TYPE text USING upper(region)"))
                            .toString())
                    .contains("could alter the values");
            assertThat(operator.rows("SELECT upper_bound FROM cleave.partitions WHERE zone = $$it's$$ LIMIT 1"))
                    .containsExactly("92");
        } finally {
            cluster.run("DROP TABLE shops", "CALL cleave.drop_keyspace('geo')");
        }
    }

    @Test
    void theKeysThatAreBoundsShowOnlyToAdministrators() {
        try (Wire app = as("app", Map.of());
                Wire operator = as("operator", Map.of())) {
            cluster.run("CREATE TABLE patients (name text)", "GRANT INSERT ON patients TO app");
            operator.rows("CALL cleave.create_keyspace('name', 'text', 'range')");
            operator.rows("CALL cleave.shard_table('patients', 'name', 'name')");
            operator.rows("CALL cleave.isolate_key('name', 'Alice', 'n2')");
            assertThat(operator.rows("SELECT lower_bound FROM cleave.partitions WHERE pinned"))
                    .containsExactly("Alice");
            assertThat(operator.rows("SELECT 1 FROM cleave.rebalance_plan WHERE lower_bound = 'Alice'"))
                    .isEmpty();

            assertThat(errorOf(() -> app.rows("SELECT cleave.map()")).state()).isEqualTo("42501");
            assertThat(errorOf(() -> app.rows("SELECT cleave.unsealed('', '')")).state())
                    .isEqualTo("42501");
            assertThat(app.rows("SELECT prosrc FROM pg_proc JOIN pg_trigger ON tgfoid = pg_proc.oid"
                            + " WHERE tgrelid = 'patients'::regclass"))
                    .singleElement()
                    .asString()
                    .doesNotContain("Alice", "416c696365");
            app.rows("INSERT INTO patients VALUES ('Alice'), ('Bob')");
            assertThat(errorOf(() -> cluster.node("home").run("INSERT INTO patients VALUES ('Alice')")))
                    .hasMessageContaining("does not own this row");
        } finally {
            cluster.run("DROP TABLE patients", "CALL cleave.drop_keyspace('name')");
        }
    }

    @Test
    void anOrdinaryRoleMigratesAndWritesWhatAnOperatorDeclares() {
        try (Wire app = as("app", Map.of());
                Wire operator = as("operator", Map.of())) {
            app.rows("CREATE TABLE kinds (id serial PRIMARY KEY, name text)");
            app.rows("CREATE TABLE items (tenant bigint, id serial, kind int REFERENCES kinds ON DELETE CASCADE)");
            app.rows("INSERT INTO kinds (name) VALUES ('a'), ('b')");
            assertThat(errorOf(() -> app.rows("CALL cleave.replicate_table('kinds')"))
                            .state())
                    .isEqualTo("42501");
            operator.rows("CALL cleave.replicate_table('kinds')");
            operator.run(
                            "CALL cleave.shard_table($1, keyspace => $2, key => $3)",
                            Formats.TEXT,
                            "items",
                            "tenant",
                            "tenant")
                    .sync();
            assertThat(operator.answers()).noneMatch(answer -> answer.startsWith("error"));

            app.rows("INSERT INTO items (tenant, kind) SELECT i, 1 + i % 2 FROM generate_series(1, 40) i");
            app.rows("ALTER TABLE items RENAME tenant TO owner");
            app.rows("ALTER SEQUENCE items_id_seq RESTART 900000000");
            app.rows("DELETE FROM kinds WHERE id = 1");
            app.rows("INSERT INTO items (owner, kind) SELECT i, 2 FROM generate_series(1, 20) i");
            assertThat(app.value("SELECT count(DISTINCT id) FROM items")).isEqualTo("40");
            assertThat(operator.value(
                            "SELECT count(*) FROM cleave.row_counts() WHERE table_name = 'items' AND rows > 0"))
                    .isEqualTo("2");
        }
    }

    @Test
    void aClientsSettingsChangeNothing() {
        cluster.run(
                "CREATE TABLE \"李\" (\"名\" text DEFAULT '雷', at timestamptz, f float8, i interval)",
                "CREATE VIEW li AS SELECT at, f, i FROM \"李\"",
                "GRANT ALL ON li TO app",
                "CALL cleave.replicate_table('\"李\"')");
        Map<String, String> odd = Map.of(
                "client_encoding", "LATIN1",
                "DateStyle", "SQL, DMY",
                "TimeZone", "Asia/Kolkata",
                "IntervalStyle", "sql_standard",
                "extra_float_digits", "-5",
                "standard_conforming_strings", "off",
                "quote_all_identifiers", "on",
                "search_path", "public, pg_catalog");
        try (Wire app = as("app", odd)) {
            app.rows("INSERT INTO li VALUES (clock_timestamp(), random(), '-1 day +2 hours')");
            app.rows("UPDATE li SET f = f / 3");
            app.rows("CREATE TABLE latin (id serial)");
        }
        try (Wire operator = as("operator", odd)) {
            operator.rows("CALL cleave.shard_table('latin', 'id', 'tenant')");
        }
        assertThat(cluster.node("n2").value("SELECT \"名\" FROM \"李\"")).isEqualTo("雷");
    }

    @Test
    void aDeclarationFollowsSavepointsAndIsSeenAtOnce() {
        long away = cluster.keyOn("n2");
        cluster.run(
                "BEGIN",
                "CREATE TABLE drafts (tenant bigint, id serial)",
                "SAVEPOINT s",
                "CALL cleave.replicate_table('drafts')",
                "ROLLBACK TO s",
                "CALL cleave.shard_table('drafts', 'tenant', 'tenant')",
                "INSERT INTO drafts VALUES (" + away + ")",
                "COMMIT");
        assertThat(cluster.node("n2").value("SELECT count(*) FROM drafts")).isEqualTo("1");
        assertThat(errorOf(() -> cluster.run("BEGIN", "CALL cleave.add_node('x', 'postgresql://127.0.0.1')"))
                        .state())
                .isEqualTo("25001");
    }

    @Test
    void anIdentityKeyIsDrawnForWhoeverMayInsertAndNobodyElse() {
        cluster.run(
                "CREATE TABLE teams (id bigint GENERATED ALWAYS AS IDENTITY, name text)",
                "CALL cleave.shard_table('teams', 'id', 'tenant')");
        try (Wire app = as("app", Map.of())) {
            assertThat(errorOf(() -> app.rows("SELECT cleave.next_identity('teams_id_seq')"))
                            .state())
                    .isEqualTo("42501");
            cluster.run("GRANT INSERT ON teams TO app");
            app.rows("INSERT INTO teams (name) VALUES ('a'), ('b'), ('c')");
        }
        assertThat(cluster.run("SELECT id FROM teams ORDER BY id")).containsExactly("1", "2", "3");
    }

    @Test
    void setvalKeepsCurrvalAndMovesEveryNode() {
        cluster.run(
                "CREATE TABLE counted (tenant bigint, id bigserial)",
                "CALL cleave.shard_table('counted', 'tenant', 'tenant')");
        assertThat(cluster.run("SELECT setval('counted_id_seq', 7000000000)", "SELECT currval('counted_id_seq')"))
                .containsExactly("7000000000");
        cluster.run("INSERT INTO counted SELECT generate_series(1, 20)");
        assertThat(cluster.run("SELECT count(DISTINCT id) FROM counted WHERE id > 7000000000"))
                .containsExactly("20");
    }

    @Test
    void clientsMigrateAndDeclareAtOnce() {
        inParallel(
                3,
                client -> cluster.run(
                        "CREATE TABLE own%d (tenant bigint, id serial)".formatted(client),
                        "CALL cleave.shard_table('own%d', 'tenant', 'tenant')".formatted(client),
                        "CALL cleave.rebalance()",
                        "ALTER TABLE own%d RENAME tenant TO owner".formatted(client)));
        assertThat(cluster.run("SELECT key FROM cleave.tables WHERE table_name LIKE 'own_'"))
                .containsExactly("owner", "owner", "owner");
    }

    @Test
    void aNodeThatJoinsUnderWritesMissesNone() {
        try (Server second = Servers.start();
                Server third = Servers.start();
                TestCluster growing = new TestCluster(1);
                TestRouter other = growing.newRouter(UnaryOperator.identity())) {
            growing.run(
                    "CREATE TABLE hits (id int PRIMARY KEY, n int)",
                    "INSERT INTO hits VALUES (0, 0)",
                    "CALL cleave.replicate_table('hits')");
            CompletableFuture<Void> joined = CompletableFuture.runAsync(() -> inParallel(
                    2,
                    i -> growing.run("CALL cleave.add_node('new%d', %s)"
                            .formatted(
                                    i,
                                    Quote.literal(
                                            (i == 0 ? second : third).url().textWithPassword())))));
            inParallel(2, client -> {
                try (Wire wire = other.connect()) {
                    for (int after = 0; after < 10; after += joined.isDone() ? 1 : 0) {
                        wire.rows("UPDATE hits SET n = n + 1");
                    }
                }
            });
            joined.join();
            assertThat(List.of(second.value("SELECT n FROM hits"), third.value("SELECT n FROM hits")))
                    .containsOnly(growing.node("home").value("SELECT n FROM hits"));
        }
    }

    private Wire as(String role, Map<String, String> settings) {
        return Wire.connect(cluster.url().withLogin(role, role), settings);
    }

    private static void inParallel(int clients, IntConsumer work) {
        IntStream.range(0, clients)
                .mapToObj(client ->
                        CompletableFuture.runAsync(() -> work.accept(client), task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);
    }
}
