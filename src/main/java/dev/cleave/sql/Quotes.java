package dev.cleave.sql;

import dev.cleave.sql.Token.Kind;
import org.jspecify.annotations.Nullable;

/** Reads and decodes the tokens that stand in quotes. Each method starts at the token's first character. */
final class Quotes {
    private Quotes() {}

    static Token string(Characters in, int prefixLength, boolean backslashes) {
        int start = in.position();
        in.skip(prefixLength);
        StringBuilder value = new StringBuilder();
        Kind kind = Kind.STRING;
        do {
            in.skip(1);
            while (in.peek(0) != '\'' || in.peek(1) == '\'') {
                if (in.atEnd()) {
                    throw in.unterminated("quoted string", start);
                }
                char c = in.peek(0);
                in.skip(c == '\'' ? 2 : 1);
                if (c != '\\' || !backslashes) {
                    value.append(c);
                } else if (!unescape(in, value)) {
                    kind = Kind.BYTE_STRING;
                }
            }
            in.skip(1);
        } while (continues(in));
        return in.token(kind, value.toString(), start);
    }

    /** A string goes on if only white space, with a line break in it, lies between it and another. */
    private static boolean continues(Characters in) {
        int end = in.position();
        if (in.skipSpacesAndLineComments() && in.peek(0) == '\'') {
            return true;
        }
        in.moveTo(end);
        return false;
    }

    /** Decodes what follows a backslash, and tells whether every server reads it so. */
    private static boolean unescape(Characters in, StringBuilder value) {
        char c = in.peek(0);
        boolean octal = Characters.digit(c, 8) >= 0;
        if (!octal) {
            in.skip(1);
        }
        if (octal || (c == 'x' && Characters.digit(in.peek(0), 16) >= 0)) {
            int code = (int) (octal ? digits(in, 8, 3) : digits(in, 16, 2)) & 0xFF;
            value.append((char) code);
            return code > 0 && code < 0x80;
        }
        if (c == 'u' || c == 'U') {
            return appendCodePoint(in, c == 'u' ? 4 : 8, value);
        }
        int named = "bfnrt".indexOf(c);
        value.append(named < 0 ? c : "\b\f\n\r\t".charAt(named));
        return c != 'v'; // A vertical tab or a plain v, depending on the version.
    }

    private static long digits(Characters in, int radix, int atMost) {
        long code = 0;
        for (int i = 0; i < atMost && Characters.digit(in.peek(0), radix) >= 0; i++) {
            code = code * radix + Characters.digit(in.peek(0), radix);
            in.skip(1);
        }
        return code;
    }

    private static boolean appendCodePoint(Characters in, int length, StringBuilder value) {
        int start = in.position();
        long code = digits(in, 16, length);
        if (in.position() - start < length || code == 0 || code > Character.MAX_CODE_POINT) {
            return false;
        }
        value.appendCodePoint((int) code);
        return true;
    }

    static Token bits(Characters in) {
        char prefix = (char) (in.peek(0) | 0x20);
        Token digits = string(in, 1, false);
        return in.token(Kind.BITS, prefix + digits.value(), digits.start());
    }

    static Token name(Characters in) {
        int start = in.position();
        return nameToken(in, readName(in, start), start);
    }

    private static String readName(Characters in, int tokenStart) {
        int start = in.position();
        do {
            in.skip(1);
            if (!in.find("\"")) {
                throw in.unterminated("quoted identifier", tokenStart);
            }
            in.skip(1);
        } while (in.peek(0) == '"');
        String quoted = in.since(start);
        return quoted.substring(1, quoted.length() - 1).replace("\"\"", "\"");
    }

    private static Token nameToken(Characters in, String name, int start) {
        return name.isEmpty()
                ? in.token(Kind.INVALID, "zero-length delimited identifier", start)
                : in.token(Kind.QUOTED_NAME, Lexer.truncate(name), start);
    }

    /** {@code U&'...'} or {@code U&"..."}, with its UESCAPE. */
    static Token unicode(Characters in) {
        int start = in.position();
        boolean isName = in.peek(2) == '"';
        if (isName) {
            in.skip(2);
        }
        String raw = isName ? readName(in, start) : string(in, 2, false).value();
        String escape = escapeCharacter(in);
        String value = escape.length() == 1 ? decodeUnicode(raw, escape.charAt(0)) : null;
        if (value == null) {
            return in.token(Kind.INVALID, "invalid Unicode escape", start);
        }
        return isName ? nameToken(in, value, start) : in.token(Kind.STRING, value, start);
    }

    private static String escapeCharacter(Characters in) {
        int end = in.position();
        in.skipBlanks();
        int word = in.position();
        in.skipName();
        if (!Lexer.fold(in.since(word)).equals("uescape")) {
            in.moveTo(end);
            return "\\";
        }
        in.skipBlanks();
        if ((in.peek(0) | 0x20) == 'e' && in.peek(1) == '\'') {
            return string(in, 1, true).value();
        }
        return in.peek(0) == '\'' ? string(in, 0, false).value() : "";
    }

    private static @Nullable String decodeUnicode(String raw, char escape) {
        Characters in = new Characters(raw);
        StringBuilder value = new StringBuilder();
        while (!in.atEnd()) {
            char c = in.peek(0);
            if (c != escape || in.peek(1) == escape) {
                value.append(c);
                in.skip(c == escape ? 2 : 1);
                continue;
            }
            boolean wide = in.peek(1) == '+';
            in.skip(wide ? 2 : 1);
            if (!appendCodePoint(in, wide ? 6 : 4, value)) {
                return null;
            }
        }
        return value.toString();
    }

    static Token dollarString(Characters in) {
        int start = in.position();
        int length = 1;
        while (Characters.startsName(in.peek(length)) || Characters.isDigit(in.peek(length))) {
            length++;
        }
        if (in.peek(length) != '$') {
            in.skip(1);
            return in.token(Kind.INVALID, "stray character", start);
        }
        in.skip(length + 1);
        String delimiter = in.since(start);
        if (!in.find(delimiter)) {
            throw in.unterminated("dollar-quoted string", start);
        }
        String value = in.since(start + delimiter.length());
        in.skip(delimiter.length());
        return in.token(Kind.STRING, value, start);
    }
}
