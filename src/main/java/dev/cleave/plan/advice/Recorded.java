package dev.cleave.plan.advice;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.plan.Parameters;
import dev.cleave.sql.Query;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.sql.Write;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A statement as {@code cleave.statements} shows it, made into SQL again. Its constants are lost, so all count as one value,
 * and the rest of a list as another.
 *
 * @param hasManyRows whether it has a list of rows, whose keys may differ
 */
public record Recorded(Statement.Dml statement, boolean hasManyRows) {
    /** A shape is too short to have so many constants. */
    private static final int SAME = 1000;

    private static final int OTHER = SAME + 1;

    private static final Pattern TYPED =
            Pattern.compile("(?i)\\b(date|time|timestamp|timestamptz|interval|uuid|text|numeric|jsonb?) (\\$\\d+)");

    /** The router has a node work out such a value, and then routes by it. */
    private static final Pattern MOMENT = Pattern.compile(
            "(?i)\\b(now\\(\\)|current_(date|timestamp)\\b|localtimestamp\\b)( [-+] \\$\\d+(::interval)?)?");

    /** Null for what is no query or write, or was cut short. */
    public static @Nullable Recorded of(String shape) {
        String sql = TYPED.matcher(shape).replaceAll("$2::$1");
        sql = MOMENT.matcher(sql).replaceAll("\\$" + SAME);
        sql = sql.replace("), ...", ")").replace(", ...", ", $" + OTHER);
        List<Statement> parsed = Statements.parse(sql, true);
        return parsed.size() == 1 && parsed.get(0) instanceof Statement.Dml dml
                ? new Recorded(dml, shape.contains("), ..."))
                : null;
    }

    /** Whether it is an INSERT of a single row, which has one node whatever the key, even one that is yet to be computed. */
    boolean insertsOneRowInto(String table) {
        return !hasManyRows
                && statement.tree() instanceof Write.Insert insert
                && insert.target().name().last().equals(table)
                && (insert.source() == null || insert.source() instanceof Query.Values);
    }

    boolean mentions(String name) {
        return statement
                .text()
                .toLowerCase(Locale.ROOT)
                .contains(name.toLowerCase(Locale.ROOT).replace("\"", "\"\""));
    }

    /** Values for it, all of one type and in text. */
    static Parameters parameters(int oid, String same, String other) {
        return new Parameters() {
            @Override
            public int count() {
                return OTHER;
            }

            @Override
            public int type(int index) {
                return oid;
            }

            @Override
            public boolean isBinary(int index) {
                return false;
            }

            @Override
            public byte[] value(int index) {
                return (index == OTHER - 1 ? other : same).getBytes(UTF_8);
            }
        };
    }
}
