package dev.cleave.sql;

import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.Set;

/**
 * Tells {@code ((SELECT 1) UNION ...)} from {@code ((SELECT 1) + 1)}. The difference may lie any distance ahead, so one
 * pass settles it for every parenthesis, and the parser never backtracks.
 */
final class QueryParentheses {
    private static final Set<String> CONTINUATIONS =
            Set.of("union", "intersect", "except", "order", "limit", "offset", "fetch", "for");

    private QueryParentheses() {}

    static boolean startsQuery(Token token, Token following) {
        return token.is("select") || token.is("with") || token.is("table") || (token.is("values") && following.is("("));
    }

    /** The indexes of the opening parentheses that hold a query. */
    static BitSet find(List<Token> tokens) {
        BitSet queries = new BitSet();
        Deque<Integer> open = new ArrayDeque<>();
        for (int i = 0; i + 1 < tokens.size(); i++) {
            Token next = tokens.get(i + 1);
            if (tokens.get(i).is("(")) {
                open.push(i);
                if (i + 2 < tokens.size() && startsQuery(next, tokens.get(i + 2))) {
                    queries.set(i);
                }
            } else if (tokens.get(i).is(")") && !open.isEmpty()) {
                int opening = open.pop();
                if (queries.get(opening)
                        && opening > 0
                        && tokens.get(opening - 1).is("(")
                        && continues(next)) {
                    queries.set(opening - 1);
                }
            }
        }
        return queries;
    }

    private static boolean continues(Token token) {
        return token.is(")") || (token.kind() == Token.Kind.WORD && CONTINUATIONS.contains(token.value()));
    }
}
