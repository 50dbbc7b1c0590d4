package dev.cleave.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.error.SqlError;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LexerTest {
    private static List<String> values(String text) {
        List<Token> tokens = Lexer.tokens(text, true);
        return tokens.subList(0, tokens.size() - 1).stream().map(Token::value).toList();
    }

    @Test
    void foldsOnlyAsciiAndOnlyWithoutQuotes() {
        assertThat(values("ÉCOLE \"Ab\"\"c\" a$1")).containsExactly("École", "Ab\"c", "a$1");
    }

    @Test
    void cutsNamesAtAWholeCharacter() {
        assertThat(values("a".repeat(70) + " \"" + "é".repeat(40) + "\" " + "😀".repeat(20)))
                .containsExactly("a".repeat(63), "é".repeat(31), "😀".repeat(15));
    }

    @Test
    void decodesStrings() {
        assertThat(values("'a''b\\', E'\\t\\101\\x41\\u00e9\\'\\q', $x$a$$b$x$, $$$$"))
                .containsExactly("a'b\\", ",", "\tAAé'q", ",", "a$$b", ",", "");
        assertThat(values("U&'d\\0061t\\+000061' u&\"a!0062!!\" /* c */ UESCAPE '!'"))
                .containsExactly("data", "ab!");
    }

    @Test
    void readsBackslashesAsTheSettingSays() {
        assertThat(Lexer.tokens("'a\\'; b'", false).get(0).value()).isEqualTo("a'; b");
    }

    @Test
    void continuesAStringOnlyOverALineBreak() {
        assertThat(values("'a' -- x\n 'b' 'c' /* */\n'd', E'a'\n'\\''")).containsExactly("ab", "c", "d", ",", "a'");
    }

    @Test
    void doesNotGuessWhatBytesMean() {
        assertThat(Lexer.tokens("E'\\303\\251'", true).get(0).kind()).isEqualTo(Token.Kind.BYTE_STRING);
    }

    @Test
    void readsNumbers() {
        assertThat(values("007 0x1F 0b_11 1_000 1.5e-3 .5 1..2"))
                .containsExactly("7", "31", "3", "1000", "1.5e-3", ".5", "1", "..", "2");
        assertThat(Lexer.tokens("1from", true).get(0).kind()).isEqualTo(Token.Kind.INVALID);
    }

    @Test
    void endsOperatorsAtSignsAndComments() {
        assertThat(values("a=-1 @-2 !=/* /* x */ */3 +--y"))
                .containsExactly("a", "=", "-", "1", "@-", "2", "<>", "3", "+");
    }

    @ParameterizedTest
    @ValueSource(strings = {"'a", "E'a\\'", "E'\\", "\"a", "$a$ $b$", "/* /* */", "U&'", "B'1"})
    void rejectsWhatIsNotClosed(String text) {
        assertThatThrownBy(() -> values("SELECT " + text))
                .isInstanceOfSatisfying(
                        SqlError.class,
                        error -> assertThat(error.field(SqlError.POSITION)).isEqualTo("8"))
                .hasMessageStartingWith("unterminated");
    }
}
