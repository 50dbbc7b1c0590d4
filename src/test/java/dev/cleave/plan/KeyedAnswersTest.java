package dev.cleave.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.testing.TestCluster;
import dev.cleave.wire.Formats;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Values that a node reads, and joins on keys of two columns, with one unsharded PostgreSQL as the judge. {@code -Dseeds=N}
 * tries more joins.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class KeyedAnswersTest {
    private static final int SEEDS = Integer.getInteger("seeds", 100);

    /** Each has the columns a, b and n. */
    private static final List<String> SOURCES = List.of(
            "$t",
            "$t",
            "$t",
            "shared",
            "(SELECT b AS a, a AS b, n FROM $t)",
            "(SELECT a, b, sum(n) AS n FROM $t GROUP BY a, b)",
            "(SELECT a, min(b) AS b, sum(n) AS n FROM $t GROUP BY a)",
            "(SELECT a, b, sum(n) OVER (PARTITION BY b) AS n FROM $t)",
            "(SELECT DISTINCT ON (a) * FROM $t ORDER BY a, n)",
            "(SELECT * FROM $t WHERE a = 1)",
            "(SELECT * FROM $t UNION ALL SELECT * FROM twins)",
            "(SELECT p.b AS a, q.b, sum(p.n) OVER (PARTITION BY p.b) AS n FROM $t p JOIN twins q USING (a))",
            "(SELECT p.a, q.b, p.n FROM shared p, shared q WHERE p.n = q.n + 1)");

    private static final List<String> LINKS = List.of(
            "x.a = y.a",
            "x.b = y.b",
            "x.a = y.a AND x.b = y.b",
            "(x.a, x.b) = (y.a, y.b)",
            "x.a = y.b",
            "x.a = 1 AND y.a = 1 AND x.b = y.b",
            "(x.a = y.a OR x.b = y.b)");
    private static final List<String> FILTERS = List.of(
            "true",
            "x.a = x.b",
            "$.a = 1",
            "$.b = 2",
            "$.a = 2 AND $.b = 1 + 1",
            "$.a > 2",
            "$.a IS NULL AND $.b = 1",
            "$.a = 1 AND $.b IS NULL",
            "($.a, $.b) < (1, 1)",
            "($.a, $.b) IN ((1, 2), (2, 0))");

    private final TestCluster cluster = new TestCluster(3);

    KeyedAnswersTest() {
        cluster.setUp(Scripts.statements("keyed-rows.sql").toArray(String[]::new));
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    static Stream<String> sessions() {
        return Stream.of(Scripts.text("keyed-sessions.sql").split("\n\n", -1));
    }

    @ParameterizedTest(name = "session {index}")
    @MethodSource("sessions")
    void writtenSessionsGetTheJudgesAnswers(String session) {
        cluster.assertSame(
                Statements.parse(session, true).stream().map(Statement::text).toArray(String[]::new));
    }

    @Test
    void parametersAreAskedForInTheClientsZone() {
        cluster.assertSameMessages(wire -> wire.query("SET timezone = 'Asia/Tokyo'")
                .run("SELECT n FROM logs WHERE at < $1 ORDER BY n", Formats.BINARY, "2026-02-01 09:00")
                .run("SELECT count(*) FROM logs WHERE at >= $1 AND at < $1 + $2", Formats.TEXT, "2026-03-01", "2 days")
                .run("SELECT n FROM logs WHERE at = ANY ($1)", Formats.TEXT, "{2026-01-25 20:00}")
                .sync());
    }

    @Test
    void aParameterLeftOfBetweenHasTheTypeOfTheFirstBound() {
        cluster.assertSameMessages(wire -> wire.run(
                        "SELECT n FROM logs WHERE $1 BETWEEN date '2026-01-01' AND at ORDER BY n",
                        Formats.TEXT,
                        "2026-02-28 23:00-10")
                .sync());
    }

    @Test
    void aSettingIsNotReadBeforeTheStatementChangesIt() {
        assertThatThrownBy(() -> cluster.run("SET app.word = 'a'", """
                        SELECT set_config('app.word', 'postgres', true),
                          (SELECT n FROM words WHERE word = current_setting('app.word'))"""))
                .hasMessageContaining("a statement that changes a setting");
    }

    @Test
    void explainShowsTheNodesThatTheAnswerLeaves() {
        assertThat(cluster.run("EXPLAIN SELECT * FROM logs WHERE at > now() + interval '1 year'"))
                .startsWith("Cleave: 1 of 3 nodes");
        assertThat(cluster.run("EXPLAIN SELECT * FROM logs WHERE at > '2026-02-10'"))
                .startsWith("Cleave: 2 of 3 nodes");
    }

    @Test
    void aLimitWithACastStopsEarly() {
        assertThat(cluster.run("EXPLAIN SELECT * FROM logs ORDER BY at LIMIT 5::INTEGER OFFSET ('2'::int8)"))
                .anyMatch(line -> line.contains("Limit 5 offset 2"))
                .anyMatch(line -> line.contains("Visit in key order"));
    }

    @Test
    void joinsOnPartsOfKeysGetTheJudgesAnswers() {
        Random random = new Random(1);
        cluster.assertSame(Stream.generate(() -> join(random)).limit(SEEDS).toArray(String[]::new));
    }

    private static String join(Random random) {
        String x = source(random) + " x";
        String y = source(random) + " y";
        String link = any(random, LINKS);
        String query = random.nextInt(3) == 0
                ? "SELECT * FROM %s WHERE %s AND %s EXISTS (SELECT FROM %s WHERE %s AND %s)"
                        .formatted(
                                x, filter(random, "x"), any(random, List.of("", "NOT")), y, link, filter(random, "y"))
                : "SELECT * FROM %s %s JOIN %s ON %s AND %s WHERE %s AND %s"
                        .formatted(
                                x,
                                any(random, List.of("", "", "LEFT", "RIGHT")),
                                y,
                                link,
                                filter(random, "x", "y"),
                                any(random, List.of("true", "true", "x.b = y.b")),
                                filter(random, "x", "y"));
        return "WITH shared AS (SELECT * FROM pairs) " + query;
    }

    private static String source(Random random) {
        return any(random, SOURCES).replace("$t", any(random, List.of("pairs", "pairs", "twins", "steps")));
    }

    private static String filter(Random random, String... tables) {
        return random.nextBoolean() ? "true" : any(random, FILTERS).replace("$", any(random, List.of(tables)));
    }

    private static String any(Random random, List<String> options) {
        return options.get(random.nextInt(options.size()));
    }
}
