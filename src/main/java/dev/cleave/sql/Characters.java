package dev.cleave.sql;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;

/** The lexer's position in a text, and PostgreSQL's classes of characters. */
final class Characters {
    private static final int MAX_EXCERPT = 200;

    private final String text;
    private int position;

    Characters(String text) {
        this.text = text;
    }

    static boolean startsName(char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
    }

    static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }

    /** The value of an ASCII digit, or -1. */
    static int digit(char c, int radix) {
        return c < 0x80 ? Character.digit(c, radix) : -1;
    }

    static boolean isSpace(char c) {
        return c == ' ' || (c >= '\t' && c <= '\r');
    }

    int position() {
        return position;
    }

    void moveTo(int position) {
        this.position = position;
    }

    boolean atEnd() {
        return position >= text.length();
    }

    /** NUL past the end. */
    char peek(int ahead) {
        return position + ahead < text.length() ? text.charAt(position + ahead) : 0;
    }

    void skip(int count) {
        position += count;
    }

    /** Moves to the next occurrence, if there is one. */
    boolean find(String wanted) {
        int found = text.indexOf(wanted, position);
        position = Math.max(found, position);
        return found >= 0;
    }

    String since(int start) {
        return text.substring(start, position);
    }

    Token token(Token.Kind kind, String value, int start) {
        return new Token(kind, value, start, position);
    }

    void skipName() {
        for (char c = peek(0); startsName(c) || isDigit(c) || c == '$'; c = peek(0)) {
            position++;
        }
    }

    void skipBlanks() {
        skipSpacesAndLineComments();
        while (peek(0) == '/' && peek(1) == '*') {
            skipBlockComment();
            skipSpacesAndLineComments();
        }
    }

    /** Tells whether it passed the end of a line. */
    boolean skipSpacesAndLineComments() {
        boolean newline = false;
        boolean inComment = false;
        for (; !atEnd(); position++) {
            char c = text.charAt(position);
            if (c == '\n' || c == '\r') {
                newline = true;
                inComment = false;
            } else if (c == '-' && peek(1) == '-') {
                inComment = true;
            } else if (!inComment && !isSpace(c)) {
                break;
            }
        }
        return newline;
    }

    private void skipBlockComment() {
        int start = position;
        int depth = 0;
        do {
            if (atEnd()) {
                throw unterminated("/* comment", start);
            } else if (peek(0) == '/' && peek(1) == '*') {
                depth++;
                position += 2;
            } else if (peek(0) == '*' && peek(1) == '/') {
                depth--;
                position += 2;
            } else {
                position++;
            }
        } while (depth > 0);
    }

    SqlError unterminated(String what, int start) {
        String excerpt = text.substring(start, Math.min(text.length(), start + MAX_EXCERPT));
        return new SqlError(SqlState.SYNTAX_ERROR, "unterminated " + what + " at or near \"" + excerpt + '"')
                .with(SqlError.POSITION, Integer.toString(text.codePointCount(0, start) + 1));
    }
}
