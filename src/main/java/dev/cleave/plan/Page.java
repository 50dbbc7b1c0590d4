package dev.cleave.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.model.Type;
import dev.cleave.partition.KeyType;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Splice;
import java.math.BigInteger;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The values of a query's OFFSET and LIMIT. */
record Page(long offset, long count) {
    private static final long ALL = Long.MAX_VALUE;
    private static final Pattern DIGITS = Pattern.compile("\\d{1,18}");

    /** Null if only a node can tell what they are. */
    static @Nullable Page of(Query.Tail tail, Parameters parameters, Context context) {
        long offset = read(tail.offset().item(), parameters, context, 0);
        long count = read(tail.limit().item(), parameters, context, ALL);
        return offset < 0 || count < 0 || tail.withTies() ? null : new Page(offset, count);
    }

    /** Makes a node return every row that the page may need of it. */
    void widen(Query.Tail tail, Splice sql) {
        if (tail.offset().isPresent()) {
            sql.replace(tail.offset().span(), " ");
        }
        if (tail.limit().isPresent()) {
            sql.replace(tail.limit().span(), count > ALL - offset ? " " : " LIMIT " + (offset + count) + " ");
        }
    }

    boolean isLimited() {
        return count != ALL;
    }

    Plan cut(Plan rows) {
        return offset == 0 && count == ALL ? rows : new Plan.Limit(rows, offset, count);
    }

    String sql() {
        return (count == ALL ? "" : " LIMIT " + count) + (offset == 0 ? "" : " OFFSET " + offset);
    }

    /** Negative if in doubt. */
    private static long read(@Nullable Expr value, Parameters parameters, Context context, long ifNull) {
        if (value == null) {
            return ifNull;
        } else if (value instanceof Expr.Literal literal) {
            return switch (literal.kind()) {
                case NULL -> ifNull;
                case INTEGER, STRING -> number(literal.value());
                default -> -1;
            };
        } else if (value instanceof Expr.Cast cast && !cast.type().array()) {
            Type target = context.type(cast.type().name().parts());
            KeyType type = target == null ? null : KeyType.ofOid(target.oid());
            long number = read(cast.operand(), parameters, context, ifNull);
            boolean fits = type != null && type.isInteger() && type.readText(Long.toString(number)) != null;
            return fits ? number : -1;
        } else if (value instanceof Expr.Parameter parameter) {
            int index = parameter.number() - 1;
            byte[] bytes = parameters.value(index);
            KeyType type = KeyType.ofOid(parameters.type(index));
            if (bytes == null) {
                return ifNull;
            } else if (type != null && type.isInteger() && bytes.length > 0) {
                return number(parameters.isBinary(index) ? new BigInteger(bytes).toString() : new String(bytes, UTF_8));
            }
        }
        return -1;
    }

    private static long number(String text) {
        return DIGITS.matcher(text).matches() ? Long.parseLong(text) : -1;
    }
}
