package dev.cleave.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SimulateCommandTest {
    private static final List<String> STABLE = List.of("ring, 256 vnodes", "hash slots", "range");

    @Test
    void aFifthNodeTakesAFifthOfTheRowsButModNMovesFourFifths() throws IOException {
        Map<String, Double> moved = figures("moved", "--keys uniform --count 20k --nodes 4 --to 5");

        assertThat(moved.get("mod N")).isCloseTo(0.8, within(0.01));
        STABLE.forEach(scheme -> assertThat(moved.get(scheme)).as(scheme).isCloseTo(0.2, within(0.025)));
    }

    @Test
    void nodesThatLeaveGiveUpTheirRowsAndNoOthersMove() throws IOException {
        Map<String, Double> moved = figures("moved", "--keys uniform --count 20k --nodes 5 --to 3");

        STABLE.forEach(scheme -> assertThat(moved.get(scheme)).as(scheme).isCloseTo(0.4, within(0.04)));
    }

    @Test
    void nothingMovesWithoutAChange() throws IOException {
        assertThat(figures("moved", "--keys zipf --count 5k --nodes 4 --to 4").values())
                .containsOnly(0.0);
    }

    @Test
    void theSpreadOfARingShrinksLikeOneOverTheRootOfItsVnodes() throws IOException {
        Map<String, Double> spread = figures("spread", "--count 50k --nodes 63 --vnodes 4,16,64,256 --salt 2");

        for (int vnodes : List.of(4, 16, 64, 256)) {
            assertThat(spread.get("ring, " + vnodes + " vnodes"))
                    .isCloseTo(1 / Math.sqrt(vnodes), withinPercentage(30));
        }
    }

    @Test
    void risingKeysAllGoToOneNodeOfARangeUnlessItIsSalted() throws IOException {
        Map<String, Double> busiest = figures("busiest", "--count 20k");

        assertThat(busiest.get("range")).isEqualTo(1);
        assertThat(busiest.get("range, salt 5")).isCloseTo(0.2, within(0.03));
        assertThat(busiest.get("hash slots")).isCloseTo(0.2, within(0.03));
    }

    /** Of 20,000 keys under Zipf's law, the first has 1 / (ln 20,000 + 0.577) = 9.5% of the rows. */
    @Test
    void noSchemeDividesAHeavyKey() throws IOException {
        assertThat(figures("fullest", "--keys zipf --count 20k --nodes 19").values())
                .allSatisfy(fullest -> assertThat(fullest).isGreaterThan(0.09 * 20));
    }

    @Test
    void drawsBars() {
        Run run = Run.finish(Map.of("CLEAVE_COUNT", "1000", "CLEAVE_VNODES", "2,8"), new byte[0], "simulate");

        assertThat(run.out())
                .contains("900 rows lie on 4 nodes. The cluster goes to 5, and then 100 new rows arrive.")
                .contains("ring, 2 vnodes", "ring, 8 vnodes")
                .doesNotContain("ring, 16 vnodes")
                .containsPattern("range +\\| .*100.0% ##########\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --nodes 0                    | 2 | --nodes must be from 1 to 1000
            --to 1001                    | 2 | --to must be from 1 to 1000
            --count 3M                   | 2 | --count must be from 10 to 2,000,000
            --vnodes 16,0                | 2 | --vnodes must be from 1 to 4096
            --nodes 999 --vnodes 1024    | 2 | 1,000,000 points in all
            --salt 1                     | 2 | --salt must be from 2 to 256
            --keys normal                | 2 | 'normal'
            --column id                  | 2 | name it with --csv
            --csv - --keys zipf          | 2 | cannot go with --csv
            --csv - --delimiter ab       | 2 | one character
            --csv -                      | 1 | cannot read standard input: it has 0 rows
            --csv target/absent.csv      | 1 | cannot read target/absent.csv: no such file
            """)
    void namesAMistake(String options, int code, String cause) {
        Run run = Run.finish(("simulate " + options).split(" "));

        assertThat(run.err()).contains(cause);
        assertThat(run.code()).isEqualTo(code);
        assertThat(run.out()).isEmpty();
    }

    private static Map<String, Double> figures(String figure, String options) throws IOException {
        Run run = Run.finish(("simulate --json " + options).split(" "));
        assertThat(run.code()).as(run.err()).isEqualTo(Exit.OK);
        Map<String, Double> byScheme = new HashMap<>();
        for (JsonNode scheme : new ObjectMapper().readTree(run.out()).get("schemes")) {
            byScheme.put(scheme.get("scheme").asText(), scheme.get(figure).doubleValue());
        }
        return byScheme;
    }
}
