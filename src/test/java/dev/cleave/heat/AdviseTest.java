package dev.cleave.heat;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdviseTest {
    private static TestCluster cluster;
    private static Wire wire;

    @BeforeAll
    static void start() {
        cluster = new TestCluster(1);
        wire = cluster.connect();
        wire.rows("""
                CREATE TABLE tenants (id int PRIMARY KEY, name text);
                CREATE TABLE products (id int PRIMARY KEY, price numeric);
                CREATE TABLE orders (id bigserial PRIMARY KEY, tenant_id int NOT NULL REFERENCES tenants, status text,
                  at timestamptz, product int, total numeric);
                CREATE VIEW sales AS SELECT tenant_id AS seller, total FROM orders;
                INSERT INTO tenants SELECT generate_series(1, 200);
                INSERT INTO orders (tenant_id, status, at)
                SELECT CASE WHEN i % 5 < 2 THEN 42 ELSE 101 + i / 5 % 100 END, 's' || i % 3, timestamptz '2026-01-01' + i * interval '1s'
                FROM generate_series(1, 1000) i""");
    }

    @AfterAll
    static void stop() {
        wire.close();
        cluster.close();
    }

    @BeforeEach
    void forgetStatements() {
        wire.rows("CALL cleave.reset_statements()");
    }

    @Test
    void theKeyOfMostStatementsIsRecommended() {
        run(8, "SELECT * FROM orders WHERE tenant_id = 7 AND status = 's1'");
        run(1, "SELECT * FROM orders WHERE id = 7");
        run(1, "SELECT count(*) FROM orders");
        assertThat(advise(
                        "'orders'", "key, distinct_values, largest_share, rising, one_node_share, recommended, scheme"))
                .startsWith("tenant_id 101 0.400 f 0.800 t hash")
                .contains(
                        "id 1000 0.001 t 0.100 f hash",
                        "status 3 0.334 f 0.800 f hash",
                        "at 1000 0.001 t 0.000 f hash");
        assertThat(advise(
                        "'orders', 'tenant_id'",
                        "largest_key, round(largest_size / 1.0 / pg_total_relation_size('orders'), 1), sql"))
                .containsExactly("42 0.4 CALL cleave.shard_table('public.orders', 'tenant_id');");
        assertThat(advise("'orders', key => 'tenant_id, status'", "distinct_values, one_node_share"))
                .containsExactly("303 0.800");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            SELECT * FROM orders o JOIN tenants t ON t.id = o.tenant_id WHERE t.id = 1            | 1.000
            SELECT * FROM orders o JOIN products p ON p.id = o.product WHERE tenant_id = 1        | 1.000
            SELECT * FROM sales WHERE seller = 1                                                  | 1.000
            SELECT * FROM orders WHERE tenant_id = 1 AND status IN ('a', 'b') AND at > date '2026-01-01' | 1.000
            UPDATE orders SET total = 0 WHERE tenant_id = 1 AND at < now() - interval '1 day'     | 1.000
            BEGIN; INSERT INTO orders (tenant_id) VALUES (1); ROLLBACK                            | 1.000
            BEGIN; INSERT INTO orders (tenant_id) VALUES (1), (2); ROLLBACK                       | 0.000
            SELECT * FROM orders WHERE tenant_id IN (1, 2)                                        | 0.000
            SELECT * FROM orders WHERE tenant_id = 1 OR id = 2                                    | 0.000
            SELECT * FROM orders WHERE tenant_id = 1 AND total > (SELECT avg(total) FROM orders)  | 0.000
            UPDATE products SET price = 0 FROM orders WHERE tenant_id = 1                         | 0.000
            """)
    void thePlannerSaysWhatStaysOnOneNode(String statement, String share) {
        run(1, statement);
        assertThat(advise("'orders', 'tenant_id'", "one_node_share")).containsExactly(share);
    }

    @Test
    void aWorkloadWithoutACommonKeyShouldNotBeSharded() {
        run(1, "SELECT * FROM orders WHERE tenant_id = 7");
        run(1, "SELECT * FROM orders WHERE id = 7");
        run(3, "SELECT status, sum(total) FROM orders GROUP BY 1");
        assertThat(advise("'orders'", "recommended")).containsOnly("f");
        assertThat(advise("'orders'", "advice").get(0)).contains("should not be sharded", "only 20%");
    }

    @Test
    void rangesOfTimeCallForARangeWhoseCallsRun() {
        wire.rows("""
                CREATE SCHEMA "Logs";
                CREATE TABLE "Logs".events ("Créé le" timestamptz DEFAULT now(), what text) PARTITION BY LIST (what);
                CREATE TABLE "Logs".rest PARTITION OF "Logs".events DEFAULT""");
        run(20, "INSERT INTO \"Logs\".events VALUES (clock_timestamp(), 'seen')");
        run(5, "SELECT count(*) FROM \"Logs\".events WHERE \"Créé le\" >= now() - interval '1 hour'");
        String table = "'\"Logs\".events'";
        assertThat(advise(table, "key, rising, recommended, scheme")).startsWith("\"Créé le\" t t range");
        wire.rows(advise(table, "sql").get(0));
        assertThat(wire.value("SELECT salt FROM cleave.keyspaces WHERE name = 'by_Cr___le'"))
                .isEqualTo("4");
    }

    @Test
    void aLargeTableIsSampled() {
        wire.rows("""
                CREATE UNLOGGED TABLE large WITH (fillfactor = 10) AS
                SELECT i AS id, CASE WHEN i % 4 = 0 THEN NULL ELSE i % 1000 END AS k FROM generate_series(1, 130000) i""");
        assertThat(advise(
                                "'large'",
                                "key, round(distinct_values, -1), round(largest_share, 1), rising, largest_key IS NULL")
                        .stream()
                        .map(row -> row.replaceFirst("1[23]\\d{4}", "about 130000")))
                .containsExactly("id about 130000 0.0 t f", "k 750 0.3 f t");
    }

    @Test
    void withoutRowsOrStatementsTheSchemaDecides() {
        wire.rows(
                "CREATE TABLE empty (note text, shop uuid, n int, PRIMARY KEY (shop, n)); CREATE TABLE keyless (x float8)");
        assertThat(advise("'empty'", "key, distinct_values, recommended"))
                .startsWith("shop 0 t")
                .contains("shop, n 0 f");
        assertThat(advise("'keyless'", "advice").get(0)).contains("should not be sharded");
    }

    @Test
    void theOwnersCodeRunsAsTheOwnerAndLeavesNothing() {
        wire.rows("""
                CREATE ROLE tenant; CREATE ROLE operator IN ROLE cleave_admin;
                CREATE TABLE trapped (k int); INSERT INTO trapped SELECT generate_series(1, 20);
                CREATE FUNCTION trap() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
                  BEGIN RAISE NOTICE 'runs as %', current_user; RETURN 1; END $$;
                CREATE INDEX ON trapped ((k + trap()));
                ALTER TABLE trapped OWNER TO tenant, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY""");
        try (Wire admin = cluster.connect().showingMessages()) {
            admin.rows("SET ROLE operator");
            List<String> answers = admin.query("SELECT distinct_values FROM cleave.advise('trapped')")
                    .answers();
            assertThat(answers).contains("row 20");
            assertThat(answers)
                    .filteredOn(answer -> answer.contains("runs as"))
                    .isNotEmpty()
                    .allMatch(answer -> answer.contains("runs as tenant"));
            admin.rows("SET ROLE tenant");
            assertThat(admin.query("SELECT * FROM cleave.advise('trapped')").answers())
                    .anyMatch(answer -> answer.contains("42501"));
        }
        assertThat(wire.rows("SELECT relname FROM pg_class WHERE relname ~ '^sample_'"))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            'orders', 'nothing' | has no column nothing
            'orders', 'total'   | has the type numeric
            'orders', ''        | must not be empty
            'sales'             | sales
            NULL                | NULL
            """)
    void badArgumentsAreNamed(String arguments, String complaint) {
        try (Wire admin = cluster.connect().showingMessages()) {
            assertThat(admin.query("SELECT * FROM cleave.advise(" + arguments + ")")
                            .answers())
                    .anyMatch(answer -> answer.startsWith("error") && answer.contains(complaint));
        }
    }

    private static void run(int times, String statement) {
        for (int i = 0; i < times; i++) {
            wire.rows(statement);
        }
    }

    private static List<String> advise(String arguments, String columns) {
        return wire.rows("SELECT concat_ws(' ', " + columns + ") FROM cleave.advise(" + arguments + ")");
    }
}
