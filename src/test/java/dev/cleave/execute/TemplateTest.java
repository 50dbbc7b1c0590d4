package dev.cleave.execute;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlError;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Token;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TemplateTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            SELECT a FROM t WHERE k = 12;                | SELECT a FROM t WHERE k = $1 ;
            update t1 set a=a+5 where k='x y'            | update t1 set a=a+$1  where k=$2
            SELECT f(1, 'x') FROM "a = 1" ORDER BY 1     | SELECT f(1, 'x') FROM "a = 1" ORDER BY 1
            SELECT 1 WHERE k = 1.5 OR k = 1_0 OR k = 0x1 | SELECT 1 WHERE k = 1.5 OR k = 1_0 OR k = 0x1
            SELECT 1 WHERE k = 'a''= 1' OR k = e'b'      | SELECT 1 WHERE k = 'a''= 1' OR k = e'b'
            SELECT 1 WHERE k = 9223372036854775808       | SELECT 1 WHERE k = 9223372036854775808
            SELECT 1 WHERE k = 1e+5                      |
            SELECT 1 WHERE k = 1 -- or 2                 |
            SELECT 1 WHERE k = E'\\' = 1'                |
            SELECT $q$ = 1 $q$                           |
            INSERT INTO t VALUES (1)                     |
            """)
    void liftsOnlyWholeConstantsAfterAnOperator(String sql, String expected) {
        Template template = Template.of(sql.getBytes(UTF_8));
        assertThat(template == null ? null : new String(template.sql(), UTF_8).strip())
                .isEqualTo(expected);
    }

    @Test
    void hasTheTokensOfTheTextThatItCameFrom() {
        String[] pieces = {
            "=", " ", "<", "+", "-", "1", "25", "e", ".", "'", "'a'", "\"", "k", "é", "/", "*", "\\", "$", "::", "("
        };
        Random random = new Random(1);
        int lifted = 0;
        for (int round = 0; round < 100_000; round++) {
            StringBuilder text = new StringBuilder("SELECT ");
            random.ints(1 + random.nextInt(8), 0, pieces.length).forEach(each -> text.append(pieces[each]));
            Template template = Template.of(text.toString().getBytes(UTF_8));
            List<Token> original = template == null ? null : tokens(text.toString());
            if (original == null || template.types().length == 0) {
                continue;
            }
            List<Token> tokens = tokens(new String(template.sql(), UTF_8));
            assertThat(tokens).as(text.toString()).hasSameSizeAs(original);
            for (int i = 0, next = 0; i < tokens.size(); i++) {
                boolean parameter = tokens.get(i).kind() == Token.Kind.PARAMETER;
                String value = parameter
                        ? new String(template.values().get(next++), UTF_8)
                        : tokens.get(i).value();
                assertThat(value).as(text.toString()).isEqualTo(original.get(i).value());
            }
            lifted++;
        }
        assertThat(lifted).isGreaterThan(1_000);
    }

    private static List<Token> tokens(String sql) {
        try {
            return Lexer.tokens(sql, true);
        } catch (SqlError invalid) {
            return null;
        }
    }
}
