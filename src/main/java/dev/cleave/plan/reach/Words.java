package dev.cleave.plan.reach;

import dev.cleave.sql.Span;
import dev.cleave.sql.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** The tokens of one statement of stored code. Asking about a place outside it is no error. */
public record Words(List<Token> tokens) {
    public int size() {
        return tokens.size();
    }

    Token get(int at) {
        return tokens.get(at);
    }

    Words from(int at) {
        return new Words(tokens.subList(at, size()));
    }

    public boolean is(int at, String word) {
        return at >= 0 && at < size() && get(at).is(word);
    }

    boolean isAny(int at, Set<String> words) {
        return at >= 0 && at < size() && get(at).kind() == Token.Kind.WORD && words.contains(get(at).value());
    }

    boolean isName(int at) {
        return at < size() && get(at).isName();
    }

    boolean contains(String word) {
        return tokens.stream().anyMatch(token -> token.is(word));
    }

    boolean locksRows() {
        return IntStream.range(0, size())
                .anyMatch(i -> is(i, "for") && isAny(i + 1, Set.of("update", "share", "no", "key")));
    }

    /** The parts of the dotted name that starts here. */
    public List<String> nameAt(int at) {
        List<String> parts = new ArrayList<>(List.of(get(at).value()));
        for (int i = at + 2; is(i - 1, ".") && isName(i); i += 2) {
            parts.add(get(i).value());
        }
        return parts;
    }

    /** The parenthesis that closes the one here, or else the last token. */
    public int closing(int opening) {
        int depth = 0;
        for (int i = opening; i < size(); i++) {
            depth += is(i, "(") ? 1 : is(i, ")") ? -1 : 0;
            if (depth == 0) {
                return i;
            }
        }
        return size() - 1;
    }

    public Span span(int from, int to) {
        return new Span(get(from).start(), get(to - 1).end());
    }
}
