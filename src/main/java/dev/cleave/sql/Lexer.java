package dev.cleave.sql;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.sql.Token.Kind;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;

/** Cuts text into tokens as PostgreSQL does. What PostgreSQL would reject becomes an {@link Kind#INVALID} token. */
public final class Lexer {
    /** A token and its share of the tree take under 128 bytes, so one text cannot fill more than half of the heap. */
    private static final long MAX_TOKENS = Runtime.getRuntime().maxMemory() / 256;

    private static final int MAX_NAME_BYTES = 63;
    private static final int MAX_OPERATOR_RUN = 1000;
    private static final int MAX_RADIX_DIGITS = 4096;
    private static final String OPERATOR_CHARACTERS = "+-*/<>=~!@#^&|`?%";
    private static final int FIRST_NONSTANDARD_OPERATOR = OPERATOR_CHARACTERS.indexOf('~');

    private final String text;
    private final boolean standardConformingStrings;
    private final Characters in;

    private Lexer(String text, boolean standardConformingStrings) {
        this.text = text;
        this.standardConformingStrings = standardConformingStrings;
        this.in = new Characters(text);
    }

    /**
     * All tokens without the comments, and then an {@link Kind#END}.
     *
     * @throws SqlError if a quote or a comment is not closed, or there are too many tokens
     */
    public static List<Token> tokens(String text, boolean standardConformingStrings) {
        Lexer lexer = new Lexer(text, standardConformingStrings);
        List<Token> tokens = new ArrayList<>(Math.min(text.length() / 4 + 2, 1024));
        Token token;
        do {
            token = lexer.next();
            tokens.add(token);
            if (tokens.size() > MAX_TOKENS) {
                throw new SqlError(
                                SqlState.PROGRAM_LIMIT_EXCEEDED,
                                "cleave: the query has more than " + MAX_TOKENS + " tokens")
                        .withHint("Send it in parts, use COPY, or give the router a larger heap.");
            }
        } while (token.kind() != Kind.END);
        return tokens;
    }

    /** Lowers ASCII letters only, as PostgreSQL does with a name that has no quotes. */
    public static String fold(String name) {
        char[] folded = null;
        for (int i = 0; i < name.length(); i++) {
            char c = name.charAt(i);
            if (c >= 'A' && c <= 'Z') {
                folded = folded == null ? name.toCharArray() : folded;
                folded[i] = (char) (c | 0x20);
            }
        }
        return folded == null ? name : new String(folded);
    }

    /** Cuts a name to the whole characters that fit into 63 bytes of UTF-8. */
    public static String truncate(String name) {
        if (name.length() * 3L <= MAX_NAME_BYTES) {
            return name;
        }
        int bytes = 0;
        for (int i = 0; i < name.length(); i = name.offsetByCodePoints(i, 1)) {
            int c = name.codePointAt(i);
            bytes += c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
            if (bytes > MAX_NAME_BYTES) {
                return name.substring(0, i);
            }
        }
        return name;
    }

    private Token next() {
        in.skipBlanks();
        int start = in.position();
        if (in.atEnd()) {
            return new Token(Kind.END, "", start, start);
        }
        char c = in.peek(0);
        if (Characters.startsName(c)) {
            return wordOrPrefixedQuote(start);
        }
        if (Characters.isDigit(c) || (c == '.' && Characters.isDigit(in.peek(1)))) {
            return number(start);
        }
        return switch (c) {
            case '\'' -> Quotes.string(in, 0, !standardConformingStrings);
            case '"' -> Quotes.name(in);
            case '$' -> Characters.isDigit(in.peek(1)) ? parameter(start) : Quotes.dollarString(in);
            case '(' -> punctuation("(");
            case ')' -> punctuation(")");
            case '[' -> punctuation("[");
            case ']' -> punctuation("]");
            case ',' -> punctuation(",");
            case ';' -> punctuation(";");
            case '.' -> punctuation(in.peek(1) == '.' ? ".." : ".");
            case ':' -> punctuation(in.peek(1) == ':' ? "::" : in.peek(1) == '=' ? ":=" : ":");
            default -> operator(start);
        };
    }

    private Token punctuation(String symbol) {
        int start = in.position();
        in.skip(symbol.length());
        return in.token(Kind.PUNCTUATION, symbol, start);
    }

    private Token wordOrPrefixedQuote(int start) {
        int prefix = in.peek(0) | 0x20;
        if (in.peek(1) == '\'') {
            if (prefix == 'e') {
                return Quotes.string(in, 1, true);
            } else if (prefix == 'b' || prefix == 'x') {
                return Quotes.bits(in);
            } else if (prefix == 'n') {
                in.skip(1);
                return in.token(Kind.WORD, "nchar", start);
            }
        } else if (prefix == 'u' && in.peek(1) == '&' && (in.peek(2) == '\'' || in.peek(2) == '"')) {
            return Quotes.unicode(in);
        }
        in.skipName();
        return in.token(Kind.WORD, truncate(fold(in.since(start))), start);
    }

    private Token parameter(int start) {
        in.skip(1);
        while (Characters.isDigit(in.peek(0))) {
            in.skip(1);
        }
        String digits = withoutLeadingZeros(in.since(start + 1));
        return digits.length() > 9
                ? in.token(Kind.INVALID, "parameter number too large", start)
                : unlessJunkFollows(Kind.PARAMETER, digits, start);
    }

    private Token number(int start) {
        int radix = in.peek(0) != '0'
                ? 10
                : switch (in.peek(1) | 0x20) {
                    case 'x' -> 16;
                    case 'o' -> 8;
                    case 'b' -> 2;
                    default -> 10;
                };
        if (radix != 10) {
            in.skip(2);
            skipDigits(radix);
            String digits = in.since(start + 2).replace("_", "");
            return digits.isEmpty() || digits.length() > MAX_RADIX_DIGITS
                    ? in.token(Kind.INVALID, "invalid integer", start)
                    : unlessJunkFollows(Kind.INTEGER, new BigInteger(digits, radix).toString(), start);
        }
        skipDigits(10);
        int integerEnd = in.position();
        if (in.peek(0) == '.' && in.peek(1) != '.') {
            in.skip(1);
            if (Characters.isDigit(in.peek(0))) {
                skipDigits(10);
            }
        }
        int sign = in.peek(1) == '+' || in.peek(1) == '-' ? 1 : 0;
        if ((in.peek(0) | 0x20) == 'e' && Characters.isDigit(in.peek(1 + sign))) {
            in.skip(1 + sign);
            skipDigits(10);
        }
        String value = in.since(start).replace("_", "");
        return in.position() == integerEnd
                ? unlessJunkFollows(Kind.INTEGER, withoutLeadingZeros(value), start)
                : unlessJunkFollows(Kind.DECIMAL, value, start);
    }

    private void skipDigits(int radix) {
        while (Characters.digit(in.peek(in.peek(0) == '_' ? 1 : 0), radix) >= 0) {
            in.skip(1);
        }
    }

    private static String withoutLeadingZeros(String digits) {
        int first = 0;
        while (first < digits.length() - 1 && digits.charAt(first) == '0') {
            first++;
        }
        return digits.substring(first);
    }

    private Token unlessJunkFollows(Kind kind, String value, int start) {
        if (Characters.startsName(in.peek(0))) {
            in.skipName();
            return in.token(Kind.INVALID, "trailing junk after a number", start);
        }
        return in.token(kind, value, start);
    }

    private Token operator(int start) {
        int length = 0;
        boolean standard = true;
        for (int index; (index = OPERATOR_CHARACTERS.indexOf(in.peek(length))) >= 0; length++) {
            if (text.startsWith("--", start + length) || text.startsWith("/*", start + length)) {
                break;
            }
            standard &= index < FIRST_NONSTANDARD_OPERATOR;
        }
        if (length == 0 || length > MAX_OPERATOR_RUN) {
            in.skip(Math.max(length, 1));
            return in.token(Kind.INVALID, length == 0 ? "stray character" : "operator too long", start);
        }
        // So that a=-1 is a comparison with a negative number.
        while (standard && length > 1 && (in.peek(length - 1) == '+' || in.peek(length - 1) == '-')) {
            length--;
        }
        in.skip(length);
        String symbol = in.since(start);
        return in.token(
                symbol.equals("=>") ? Kind.PUNCTUATION : Kind.OPERATOR, symbol.equals("!=") ? "<>" : symbol, start);
    }
}
