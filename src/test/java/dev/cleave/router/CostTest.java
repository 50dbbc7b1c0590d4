package dev.cleave.router;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.error.SqlError;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Formats;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Seeing fan-out in {@code cleave.statements}, and forbidding it with {@code cleave.max_nodes}. */
class CostTest {
    private static final TestCluster CLUSTER = Shop.start();
    private static final String ALL = "SELECT count(*) FROM notes";
    private static final String TOO_MANY = "would use 3 nodes, and cleave.max_nodes is 2";
    private static final String FIGURES = """
            SELECT concat_ws(' | ', query, calls, rows, mean_nodes, max_nodes) FROM cleave.statements
            WHERE query ~ 'notes' AND total_ms > 0 AND mean_ms <= total_ms""";

    @AfterAll
    static void stop() {
        CLUSTER.close();
    }

    @Test
    void statementsAreCountedByShape() {
        try (Wire wire = CLUSTER.connect()) {
            wire.rows("CALL cleave.reset_statements()");
            wire.query("SELECT n FROM notes WHERE tenant = 1")
                    .query("SELECT n FROM notes /* 17 */ WHERE tenant=2;")
                    .run("SELECT n FROM notes WHERE tenant = $1", Formats.TEXT, "3")
                    .sync()
                    .query("PREPARE p AS SELECT n FROM notes WHERE tenant = $1; EXECUTE p (4)")
                    .query("SELECT n FROM notes WHERE tenant = 'no number'")
                    .query("UPDATE notes SET n = n WHERE tenant IN (1, 1)")
                    .query("UPDATE notes SET n = n WHERE tenant IN (%d, %d, %d)"
                            .formatted(CLUSTER.keyOn("home"), CLUSTER.keyOn("n2"), CLUSTER.keyOn("n3")))
                    .query("COPY notes TO STDOUT")
                    .query("BEGIN")
                    .parse("", "TABLE notes")
                    .bind("pages", "")
                    .execute("pages", 7)
                    .execute("pages", 0)
                    .sync()
                    .query("COMMIT")
                    .answers();
            assertThat(wire.rows(FIGURES))
                    .containsExactlyInAnyOrder(
                            "SELECT n FROM notes WHERE tenant = $1 | 4 | 12 | 1.00 | 1",
                            "UPDATE notes SET n = n WHERE tenant IN ($1, ...) | 2 | 12 | 2.00 | 3",
                            "COPY notes TO STDOUT | 1 | 90 | 3.00 | 3",
                            "TABLE notes | 1 | 90 | 3.00 | 3");
            wire.rows("CALL cleave.reset_statements()");
            assertThat(wire.rows(FIGURES)).isEmpty();
        }
    }

    @Test
    void theCountsOfAllRoutersAreAddedUp() {
        CLUSTER.run("CALL cleave.reset_statements()", ALL);
        try (TestRouter other = CLUSTER.newRouter(UnaryOperator.identity());
                Wire wire = other.connect()) {
            wire.rows(ALL);
            TestCluster.eventually(
                    "both are counted", () -> CLUSTER.run(FIGURES).equals(List.of(ALL + " | 2 | 2 | 3.00 | 3")));
        }
    }

    @Test
    void theCatalogKeepsOnlyTheLatestShapes() {
        assertThat(CLUSTER.node("home").value("""
                        DO $$ BEGIN CALL cleave.count_statements(cleave.pack(json_build_array(json_build_object(
                          'query', 'new', 'calls', 1, 'nanos', 1, 'rows', 0, 'nodes', 1, 'maxNodes', 1))::text), 1); END $$;
                        SELECT string_agg(query, ',') FROM cleave.statements""")).isEqualTo("new");
    }

    @ParameterizedTest
    @ValueSource(strings = {"TABLE cleave.statements", "CALL cleave.reset_statements()"})
    void theCountsAreForAdministrators(String statement) {
        CLUSTER.run("BEGIN", "SET ROLE cleave_admin", statement);
        assertThatThrownBy(() -> CLUSTER.run("SET ROLE pg_monitor", statement))
                .hasMessageContaining("permission denied");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                ALL,
                "DELETE FROM notes",
                "INSERT INTO notes SELECT i, 9 FROM generate_series(1, 30) i",
                "INSERT INTO plain SELECT tenant FROM notes WHERE n = 1",
                "EXPLAIN ANALYZE DELETE FROM notes",
                "COPY notes TO STDOUT",
                "DECLARE c CURSOR WITH HOLD FOR TABLE notes",
                "CREATE TABLE copied AS TABLE notes"
            })
    void aStatementOverTooManyNodesChangesNothing(String statement) {
        assertThatThrownBy(() -> CLUSTER.run("SET cleave.max_nodes = 2", statement))
                .hasMessageContaining(TOO_MANY)
                .isInstanceOfSatisfying(
                        SqlError.class,
                        error -> assertThat(error.field(SqlError.HINT)).contains("SET LOCAL cleave.max_nodes"));
        assertThat(CLUSTER.run("SELECT count(*) + (SELECT count(*) FROM plain) FROM notes"))
                .containsExactly("90");
    }

    @Test
    void whatIsNoFanOutPassesALimitOfOne() {
        long key = CLUSTER.keyOn("n3");
        CLUSTER.run(
                "SET cleave.max_nodes = 1",
                "BEGIN",
                "SELECT * FROM notes WHERE tenant = " + CLUSTER.keyOn("n2"),
                "INSERT INTO notes VALUES (%d + (random() * 0)::int, 9)".formatted(key),
                "CREATE TABLE codes AS SELECT 1 AS id",
                "CALL cleave.replicate_table('codes')",
                "UPDATE codes SET id = 2",
                "EXPLAIN " + ALL,
                "ANALYZE notes",
                "ROLLBACK");
        assertThat(CLUSTER.run("SET cleave.max_nodes = 3", ALL)).containsExactly("90");
    }

    @Test
    void theLimitIsSetAsAnySettingIs() {
        assertThat(CLUSTER.run("SHOW cleave.max_nodes")).containsExactly("0");
        assertLimited("BEGIN", "SET LOCAL cleave.max_nodes TO '2'", ALL);
        assertLimited("SELECT set_config('cleave.MAX_NODES', '2', false)", ALL);
        assertLimited("SET cleave.max_nodes = 2", "BEGIN", "SET LOCAL cleave.max_nodes = 0", ALL, "COMMIT", ALL);
        assertThat(CLUSTER.run("SET cleave.max_nodes = 2", "RESET cleave.max_nodes", ALL))
                .containsExactly("90");
        try (Wire wire = Wire.connect(CLUSTER.url(), Map.of("options", "-c cleave.max_nodes=2"))) {
            wire.rows("SET cleave.max_nodes = 0; RESET ALL");
            assertThatThrownBy(() -> wire.rows(ALL)).hasMessageContaining(TOO_MANY);
        }
        for (String subject : List.of("ALTER ROLE postgres", "ALTER DATABASE postgres")) {
            CLUSTER.run(subject + " SET cleave.max_nodes = 2");
            assertLimited(ALL);
            CLUSTER.run(subject + " RESET cleave.max_nodes");
            assertThat(CLUSTER.run(ALL)).containsExactly("90");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"-1", "many", "1.5", "99999999999"})
    void aBadLimitIsRejected(String value) {
        for (String statement : List.of(
                "SET cleave.max_nodes = #",
                "SELECT set_config('cleave.max_nodes', '#', false)",
                "ALTER ROLE postgres IN DATABASE postgres SET cleave.max_nodes TO #",
                "ALTER DATABASE postgres SET \"cleave.max_nodes\" = '#'")) {
            try (Wire wire = CLUSTER.connect()) {
                assertThatThrownBy(() -> wire.rows(statement.replace("#", value)))
                        .hasMessageContaining("invalid value for parameter");
                assertThat(wire.value("SHOW cleave.max_nodes")).isEqualTo("0");
            }
        }
        assertThatThrownBy(() -> Wire.connect(CLUSTER.url(), Map.of("cleave.max_nodes", value))
                        .close())
                .hasMessageContaining("invalid value for parameter");
    }

    private static void assertLimited(String... statements) {
        assertThatThrownBy(() -> CLUSTER.run(statements)).hasMessageContaining(TOO_MANY);
    }
}
