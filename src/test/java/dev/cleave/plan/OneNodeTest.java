package dev.cleave.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Span;
import dev.cleave.sql.Statements;
import dev.cleave.sql.Token;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What {@link Routing#oneNode} makes of bound values, and of statements of hostile size. Key 2 lies on n3. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class OneNodeTest {
    private static final String BY_KEY = "SELECT 1 FROM sales WHERE account = $1";
    private static final String BY_ARRAY = "SELECT 1 FROM sales WHERE account = ANY ($1)";

    private final PaperCluster paper = new PaperCluster();

    @AfterAll
    void stop() {
        paper.close();
    }

    @Test
    void readsIntegersOfAnyWidthInEitherFormat() {
        for (String type : List.of("int2", "int4", "int8")) {
            assertThat(node(BY_KEY, text(type, "2"))).isEqualTo("n3");
            assertThat(node(BY_KEY, binary(type, type + "send(2::" + type + ")")))
                    .isEqualTo("n3");
            assertThat(node(BY_ARRAY, binary(type + "[]", "array_send('{{2},{NULL}}'::" + type + "[])")))
                    .isEqualTo("n3");
        }
    }

    @Test
    void readsAStringThatIsCastToTheKeysType() {
        assertThat(node(BY_KEY + "::bigint", text("varchar", "2"))).isEqualTo("n3");
    }

    @Test
    void doesNotReadWhatPostgresMightReadDifferently() {
        assertThat(node(BY_KEY, text("float8", "2"))).isNull();
        assertThat(node(BY_KEY, text("numeric", "2.0"))).isNull();
        assertThat(node(BY_KEY, binary("float8", "float8send(2)"))).isNull();
        assertThat(node("SELECT 1 FROM handles WHERE name = $1", text("bpchar", "ann ")))
                .isNull();
        assertThat(node("SELECT 1 FROM handles WHERE name = $1", text("label", "ann")))
                .isNull();
        assertThat(node(BY_ARRAY, text("int8[]", "[0:0]={2}"))).isNull();
        assertThat(node(BY_KEY, Given.NONE)).isNull();
    }

    @Test
    void trustsAnUntypedStringOnlyIfNothingElseGivesItAType() {
        Given untyped = new Given(List.of(0), false, List.of("ann".getBytes(UTF_8)));
        assertThat(node("SELECT 1 FROM handles WHERE name = $1", untyped)).isEqualTo("home");
        assertThat(node("SELECT $1::char(9) FROM handles WHERE name = $1", untyped))
                .isNull();
    }

    @Test
    void malformedArraysNameSomeNodeOrNone() {
        Random random = new Random(1);
        Given valid = binary("int8[]", "array_send('{1,2,NULL}'::int8[])");
        for (int i = 0; i < 2_000; i++) {
            byte[] bytes = valid.value(0).clone();
            bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
            for (boolean binary : new boolean[] {true, false}) {
                assertThat(node(BY_ARRAY, new Given(valid.types(), binary, List.of(bytes))))
                        .isIn(null, "any", "home", "n2", "n3");
            }
        }
    }

    /** Statements are routed before any node has checked them. */
    @Test
    void invalidStatementsAreRoutedWithoutFault() {
        Random random = new Random(2);
        List<String> statements = Scripts.statements("sessions.sql");
        for (int i = 0; i < 20_000; i++) {
            String sql = statements.get(random.nextInt(statements.size()));
            List<Token> tokens = Lexer.tokens(sql, true);
            int cut = tokens.get(random.nextInt(tokens.size())).start();
            Span added = tokens.get(random.nextInt(tokens.size())).span();
            int kept = Math.min(sql.length(), cut + random.nextInt(12));
            String mutated = sql.substring(0, cut) + " " + added.of(sql) + " " + sql.substring(kept);
            String wrapped = random.nextInt(4) == 0 ? "DO " + Quote.literal("BEGIN " + mutated + "; END") : mutated;
            Throwable thrown = catchThrowable(() -> Statements.parse(wrapped, true)
                    .forEach(statement -> Planner.route(statement, paper.cluster, PaperCluster.scope(Map.of()))
                            .oneNode(Given.NONE, "any")));
            assertThat(thrown == null || thrown instanceof SqlError)
                    .as("%s: %s", wrapped, thrown)
                    .isTrue();
        }
    }

    @Test
    void longListsArePlanned() {
        assertThat(node("SELECT 1 FROM sales WHERE account IN (" + "2, ".repeat(100_000) + "2)", Given.NONE))
                .isEqualTo("n3");
        assertThat(node("INSERT INTO visits VALUES " + "(2), ".repeat(100_000) + "(2)", Given.NONE))
                .isEqualTo("n3");
    }

    @Test
    void deepExpressionsArePlanned() {
        String nested = "abs(".repeat(150) + "qty" + ")".repeat(150);
        assertThat(node("SELECT " + nested + " FROM sales WHERE account = 2", Given.NONE))
                .isEqualTo("n3");
    }

    @Test
    void anEndlessChainOfWithQueriesIsTooComplex() {
        String chain = IntStream.range(0, 5_000)
                .mapToObj(i -> "w%d AS (SELECT * FROM w%d)".formatted(i + 1, i))
                .collect(Collectors.joining(", ", "WITH w0 AS (SELECT 1), ", " TABLE w5000"));
        assertThatThrownBy(() -> node(chain, Given.NONE))
                .isInstanceOfSatisfying(
                        SqlError.class, error -> assertThat(error.state()).isEqualTo(SqlState.STATEMENT_TOO_COMPLEX));
    }

    private String node(String sql, Given parameters) {
        return Planner.route(Statements.parse(sql, true).get(0), paper.cluster, PaperCluster.scope(Map.of()))
                .oneNode(parameters, "any");
    }

    private Given text(String type, String value) {
        return new Given(List.of(oidOf(type)), false, List.of(value.getBytes(UTF_8)));
    }

    private Given binary(String type, String send) {
        byte[] bytes = HexFormat.of().parseHex(paper.home.value("SELECT encode(" + send + ", 'hex')"));
        return new Given(List.of(oidOf(type)), true, List.of(bytes));
    }

    private int oidOf(String type) {
        return Integer.parseInt(paper.home.value("SELECT '" + type + "'::regtype::oid"));
    }
}
