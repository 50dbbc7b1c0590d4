package dev.cleave.sql;

/**
 * One word, constant or symbol.
 *
 * @param value a word in lower case, a quoted name or a string decoded, a number as {@link Expr.Literal} has it, the
 *     digits of a parameter, the text of a symbol, or what is wrong with an invalid token
 */
public record Token(Kind kind, String value, int start, int end) {
    public enum Kind {
        /** A keyword or a name without quotes. */
        WORD,
        QUOTED_NAME,
        STRING,
        /** See {@link Expr.Literal.Kind#BYTE_STRING}. */
        BYTE_STRING,
        BITS,
        INTEGER,
        DECIMAL,
        PARAMETER,
        OPERATOR,
        /** One of {@code ( ) [ ] , ; . : :: := => ..} */
        PUNCTUATION,
        INVALID,
        END
    }

    /** Whether this is the given keyword (in lower case), operator or punctuation. */
    public boolean is(String text) {
        return value.equals(text) && (kind == Kind.WORD || kind == Kind.PUNCTUATION || kind == Kind.OPERATOR);
    }

    public boolean isName() {
        return kind == Kind.WORD || kind == Kind.QUOTED_NAME;
    }

    public boolean isString() {
        return kind == Kind.STRING || kind == Kind.BYTE_STRING;
    }

    public Span span() {
        return new Span(start, end);
    }
}
