package dev.cleave.plan;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A freeze holds a statement by the tables that it touches, so one too few loses writes, and one too many stalls. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TouchedTablesTest {
    private final PaperCluster paper = new PaperCluster();

    @AfterAll
    void stop() {
        paper.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            SELECT 1                                   | ""
            SELECT * FROM drafts, flags                | drafts flags
            SELECT * FROM big_sales                    | big_sales sales
            SELECT level_of('a')                       | flags
            SELECT * FROM secrets                      | flags secrets
            SELECT * FROM readings                     | readings
            SELECT * FROM readings_old                 | readings readings_old
            SELECT * FROM archive.sales                | late_visits sales
            INSERT INTO tasks VALUES (1, 'a')          | history tasks
            INSERT INTO sales VALUES (1, 1)            | accounts kinds sales
            INSERT INTO kinds VALUES (9, 'a')          | kinds sales
            INSERT INTO flags VALUES ('a', 9)          | flags kinds sales
            DELETE FROM accounts WHERE id = 1          | accounts flags sales
            CALL raise_rates()                         | kinds sales
            COPY tasks FROM STDIN                      | history tasks
            COPY flags FROM STDIN WHERE rate_of(1) > 0 | flags kinds sales
            SELECT run('SELECT 1')                     | any
            SELECT * FROM missing                      | any
            CREATE TABLE made AS SELECT 1              | any
            TRUNCATE flags                             | any
            """)
    void aStatementNamesAllTheTablesThatItReaches(String sql, String tables) {
        assertThat(effectsOf(sql).tables().stream()
                        .map(oid -> oid == Effects.ANY_TABLE
                                ? "any"
                                : paper.cluster.schema().relation(oid).name())
                        .sorted()
                        .collect(joining(" ")))
                .isEqualTo(tables);
    }

    private Effects effectsOf(String sql) {
        Statement statement = Statements.parse(sql, true).get(0);
        Scope scope = PaperCluster.scope(Map.of());
        return statement instanceof Statement.Copy copy
                ? new CopyPlanner(copy, paper.cluster, scope, () -> new Bindings.Clock("", ""))
                        .load()
                        .effects()
                : Planner.route(statement, paper.cluster, scope).effects();
    }
}
