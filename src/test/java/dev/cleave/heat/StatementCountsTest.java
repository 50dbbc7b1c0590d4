package dev.cleave.heat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StatementCountsTest {
    private final StatementCounts counts = new StatementCounts();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            SELECT count( * ), t . a FROM t /* 7 */ WHERE b=-1.5 AND c = $4::text; | SELECT count(*), t.a FROM t WHERE b = $1 AND c = $2::text
            SELECT a - 1, E'x\\'y', $q$z$q$, B'01', date '2026-01-01'            | SELECT a - $1, $2, $3, $4, date $5
            DELETE FROM t WHERE a IN (1, 2, 3) OR b = ANY (ARRAY['x', 'y'])        | DELETE FROM t WHERE a IN ($1, ...) OR b = ANY (ARRAY[$2, ...])
            SELECT (a, b) IN ((1, 2), (3, 4)), (a, b) IN (SELECT x, y FROM t)      | SELECT (a, b) IN (($1, $2), ...), (a, b) IN (SELECT x, y FROM t)
            INSERT INTO t (a, b) VALUES (1, f(2)), (3, (4)) RETURNING a, b         | INSERT INTO t (a, b) VALUES ($1, f($2)), ... RETURNING a, b
            ALTER ROLE "Ann" PASSWORD 'secret'                                     | ALTER ROLE "Ann" PASSWORD $1
            """)
    void aShapeHasNoConstants(String statement, String shape) {
        assertThat(StatementShape.of(statement, true)).isEqualTo(shape);
    }

    @Test
    void noTextShowsItsConstantsOrMakesALongShape() {
        List<String> pieces = List.of(
                "(", ")", "[", "]", ",", "-", ";", "=", "in", "values", "array", "select", "777", "'777'", "/*777*/");
        Random random = new Random(1);
        for (int sample = 0; sample < Integer.getInteger("seeds", 3_000); sample++) {
            StringBuilder text = new StringBuilder();
            random.ints(random.nextInt(30), 0, pieces.size())
                    .forEach(i -> text.append(pieces.get(i)).append(' '));
            assertThat(StatementShape.of(text.toString(), true))
                    .as(text.toString())
                    .doesNotContain("777");
        }
        assertThat(StatementShape.of("SELECT a" + ", a".repeat(10_000), true))
                .hasSizeLessThan(StatementShape.LONGEST + 10);
    }

    @Test
    void shapesBeyondTheLimitAreCountedTogetherUntilOthersFallIdle() {
        for (int i = 0; i < StatementCounts.MAX_SHAPES + 10; i++) {
            counts.tallyOf("shape " + i).add(5, 2, 1);
        }
        Tally early = counts.tallyOf("shape 0");
        assertThat(drain())
                .hasSize(StatementCounts.MAX_SHAPES + 1)
                .contains(new Tally.Figures(StatementCounts.OTHERS, 10, 50, 20, 10, 1));
        assertThat(drain()).isEmpty();
        assertThat(early.isRetired()).isTrue();
        early.add(1, 1, 1);
        counts.tallyOf("late").add(1, 1, 3);
        assertThat(drain())
                .containsExactly(new Tally.Figures("shape 0", 1, 1, 1, 1, 1), new Tally.Figures("late", 1, 1, 1, 3, 3));
    }

    @Test
    void whatCouldNotBeStoredIsKept() {
        counts.tallyOf("shape").add(5, 2, 3);
        assertThatThrownBy(() -> counts.drainTo(figures -> {
                    throw new IllegalStateException("home is down");
                }))
                .hasMessage("home is down");
        counts.tallyOf("shape").add(1, 1, 1);
        assertThat(drain()).containsExactly(new Tally.Figures("shape", 2, 6, 3, 4, 3));
    }

    private List<Tally.Figures> drain() {
        List<Tally.Figures> all = new ArrayList<>();
        counts.drainTo(all::addAll);
        return all;
    }
}
