package dev.cleave.cli.backup;

import dev.cleave.admin.clone.DumpedSchema;
import dev.cleave.sql.Quote;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The rules of a dump's file. It is UTF-8, and has no carriage return, so an editor that adds them loses nothing. A line
 * that starts with {@link #MARK} is always the dump's own, and never a part of a row or a string.
 */
final class Format {
    static final int VERSION = 1;
    static final String MARK = "--cleave";

    /** Starts the first line, which ends with the version. */
    static final String TITLE = MARK + " dump, format ";

    /** Starts each line of a statement that only a cluster runs. */
    static final String IN_CLUSTER = MARK + ": ";

    /** Starts the last line but one, which ends with the CRC-32C of all before it. */
    static final String CHECKSUM = MARK + " checksum ";

    /**
     * The second line. After an error psql must not go on, and take rows for commands. The {@code \if} makes it fail at
     * the end of a file that is cut short, where it would report success and, with {@code --single-transaction}, commit.
     */
    static final String FOR_PSQL = "\\set ON_ERROR_STOP on \\if true";

    static final String LAST_LINE = "COMMIT; \\endif";

    /** As PostgreSQL prints them: the name of the database, a string, a quoted name, or a function's body. */
    private static final Pattern QUOTED = Pattern.compile(
            Pattern.quote(DumpedSchema.DATABASE) + "|(?:\\bE)?(?:'[^']*+')++|(?:\"[^\"]*+\")++|(\\$[a-z]*+\\$).*?\\1",
            Pattern.DOTALL);

    private Format() {}

    /** The same SQL, spelled so that it keeps the rules. */
    static String escaped(String sql) {
        return breaksRules(sql) ? replace(sql, token -> breaksRules(token) ? withEscapes(token) : token) : sql;
    }

    /** Does what psql does with its variable. */
    static String inDatabase(String sql, String name) {
        return sql.contains(DumpedSchema.DATABASE)
                ? replace(sql, token -> token.equals(DumpedSchema.DATABASE) ? Quote.identifier(name) : token)
                : sql;
    }

    private static boolean breaksRules(String text) {
        return text.contains("\r") || text.contains("\n" + MARK);
    }

    private static String withEscapes(String token) {
        String doubled = token.replace("\\", "\\\\");
        if (token.startsWith("\"")) {
            return "U&" + doubled.replace("\r", "\\000D").replace("\n", "\\000A");
        }
        int tag = token.indexOf('$', 1) + 1;
        String string =
                switch (token.charAt(0)) {
                    case 'E' -> token;
                    case '\'' -> "E" + doubled;
                    default ->
                        "E'" + doubled.substring(tag, doubled.length() - tag).replace("'", "''") + "'";
                };
        return string.replace("\r", "\\r").replace("\n" + MARK, "\\n" + MARK);
    }

    private static String replace(String sql, UnaryOperator<String> change) {
        return QUOTED.matcher(sql).replaceAll(token -> Matcher.quoteReplacement(change.apply(token.group())));
    }
}
