package dev.cleave.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.testing.TestCluster;
import dev.cleave.wire.Formats;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Values that a node reads, and joins on keys of two columns, with one unsharded PostgreSQL as the judge. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class KeyedAnswersTest {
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
}
