package dev.cleave.heat;

import dev.cleave.sql.Lexer;
import dev.cleave.sql.Token;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;

/** Writes a statement without its constants and comments, so that it shows no value and equals others of its kind. */
public final class StatementShape {
    static final int LONGEST = 2_000;

    private static final Set<String> NO_SPACE_AFTER = Set.of("(", "[", ".", "::");
    private static final Set<String> NO_SPACE_BEFORE = Set.of(")", "]", "[", ".", "::", ",");
    private static final Set<String> QUERY_STARTS = Set.of("select", "with", "values", "table", "(");

    private final String sql;
    private final List<Token> tokens;
    private final StringBuilder shape = new StringBuilder();
    /** The tokens that opened the brackets around the current place. */
    private final Deque<Integer> brackets = new ArrayDeque<>();

    private int constants;

    private StatementShape(String sql, boolean standardStrings) {
        this.sql = sql;
        this.tokens = Lexer.tokens(sql, standardStrings);
    }

    public static String of(String sql, boolean standardStrings) {
        return new StatementShape(sql, standardStrings).write();
    }

    private String write() {
        for (int at = 0; at < tokens.size() - 1; at = next(at)) {
            Token token = tokens.get(at);
            if (token.is(";")) {
                continue;
            }
            String piece = isConstant(at) || isSign(at)
                    ? "$" + ++constants
                    : token.span().of(sql);
            if (shape.length() + piece.length() > LONGEST) {
                return shape.append(" ...").toString();
            }
            shape.append(isSpaced(at) ? " " : "").append(piece);
        }
        return shape.toString();
    }

    /** Steps over all but the first item of a list of values, whose length is no part of the shape. */
    private int next(int at) {
        int next = at + (isSign(at) ? 2 : 1);
        if (opens(at)) {
            brackets.push(at);
        } else if (closes(at)
                && !brackets.isEmpty()
                && is(brackets.pop() - 1, "values")
                && is(next, ",")
                && opens(next + 1)) {
            while (is(next, ",") && opens(next + 1)) {
                next = Math.min(endOfBrackets(next + 2) + 1, tokens.size() - 1);
            }
            shape.append(", ...");
        }
        if (is(next, ",") && !brackets.isEmpty() && holdsValues(brackets.element())) {
            shape.append(", ...");
            return endOfBrackets(next);
        }
        return next;
    }

    private boolean holdsValues(int opening) {
        return (is(opening - 1, "in") || is(opening - 1, "array"))
                && QUERY_STARTS.stream()
                        .noneMatch(word -> is(opening + 1, word) && !(word.equals("(") && isConstant(opening + 2)));
    }

    private int endOfBrackets(int inside) {
        int at = inside;
        for (int depth = 1; at < tokens.size() - 1; at++) {
            depth += opens(at) ? 1 : closes(at) ? -1 : 0;
            if (depth == 0) {
                break;
            }
        }
        return at;
    }

    private boolean isSpaced(int at) {
        if (shape.isEmpty() || isAny(at - 1, NO_SPACE_AFTER) || isAny(at, NO_SPACE_BEFORE)) {
            return false;
        }
        Token before = tokens.get(at - 1);
        return !(opens(at) && before.isName() && before.end() == tokens.get(at).start());
    }

    private boolean isConstant(int at) {
        return at < tokens.size()
                && switch (tokens.get(at).kind()) {
                    case STRING, BYTE_STRING, BITS, INTEGER, DECIMAL, PARAMETER, INVALID -> true;
                    default -> false;
                };
    }

    private boolean isSign(int at) {
        return is(at, "-")
                && isConstant(at + 1)
                && at > 0
                && (tokens.get(at - 1).kind() == Token.Kind.OPERATOR || opens(at - 1) || is(at - 1, ","));
    }

    private boolean opens(int at) {
        return is(at, "(") || is(at, "[");
    }

    private boolean closes(int at) {
        return is(at, ")") || is(at, "]");
    }

    private boolean isAny(int at, Set<String> symbols) {
        return !isConstant(at)
                && !tokens.get(at).isName()
                && symbols.contains(tokens.get(at).value());
    }

    private boolean is(int at, String text) {
        return at >= 0 && at < tokens.size() && tokens.get(at).is(text);
    }
}
