package dev.cleave.cli.backup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.sql.Lexer;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Token;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class FormatTest {
    private static final List<String> PIECES =
            List.of("\r", "\n", "--cleave", "'", "\"", "\\", "$", "$x$", "E", " ", "é", ":\"DBNAME\"");

    @Test
    void escapingKeepsEveryNameAndString() {
        Random random = new Random(1);
        for (int i = Integer.getInteger("samples", 500); i > 0; i--) {
            String sql = "f(%s, %s, '%s', $function$%s $function$)"
                    .formatted(
                            Quote.identifier("x" + text(random)),
                            Quote.literal(text(random)),
                            text(random).replace("'", "''"),
                            text(random));
            String escaped = Format.escaped(sql);
            assertThat(escaped).doesNotContain("\r", "\n" + Format.MARK);
            assertThat(values(escaped)).as(sql).isEqualTo(values(sql));
            assertThat(Format.inDatabase(escaped + " :\"DBNAME\"", "a\"b")).isEqualTo(escaped + " \"a\"\"b\"");
        }
    }

    private static String text(Random random) {
        return random.ints(random.nextInt(6), 0, PIECES.size())
                .mapToObj(PIECES::get)
                .collect(Collectors.joining());
    }

    private static List<String> values(String sql) {
        return Lexer.tokens(sql, true).stream().map(Token::value).toList();
    }
}
