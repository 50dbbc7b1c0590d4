package dev.cleave.plan;

import dev.cleave.sql.Expr;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How the aggregates that nodes compute over their own rows add up to the aggregate of all rows. */
enum Combiner {
    COUNT,
    SUM,
    AVERAGE,
    /** The aggregate of aggregates, as with {@code max}. */
    SAME;

    private static final int INT8 = 20;
    private static final int INT2 = 21;
    private static final int INT4 = 23;
    private static final int FLOAT8 = 701;
    private static final int INTERVAL = 1186;
    private static final int NUMERIC = 1700;

    /** Null unless the call is certainly one of PostgreSQL's own aggregates that can be combined. */
    static @Nullable Combiner of(Expr.Call call, Context context) {
        List<String> name = call.name().parts();
        if (call.distinct()
                || !call.orderBy().isEmpty()
                || !context.routines(name).isEmpty()) {
            return null;
        }
        return switch (call.name().last()) {
            case "count" -> COUNT;
            case "sum" -> SUM;
            case "avg" -> AVERAGE;
            case "min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor" -> SAME;
            default -> null;
        };
    }

    /** The aggregates that a node computes in place of the call. */
    List<String> parts(String function) {
        return this == AVERAGE ? List.of("sum", "count") : List.of(function);
    }

    /** The type of a part, or 0 if the argument's type does not tell. */
    static int typeOf(String part, int argument) {
        if (part.equals("count")) {
            return INT8;
        } else if (part.equals("sum") && (argument == INT2 || argument == INT4)) {
            return INT8;
        } else if (part.equals("sum") && argument == INT8) {
            return NUMERIC;
        }
        return argument;
    }

    /**
     * The whole aggregate, with the type and scale that PostgreSQL gives it; null if the parts cannot yield that.
     *
     * @param first the index of the first part among the columns of a {@link Partial}
     * @param type of that part
     */
    @Nullable
    String combine(String function, int first, int type) {
        String sum = "pg_catalog.sum(" + Partial.column(first) + ")";
        String count = "pg_catalog.sum(" + Partial.column(first + 1) + ")";
        return switch (this) {
            case COUNT -> "CAST(COALESCE(" + sum + ", 0) AS pg_catalog.int8)";
            case SUM -> type == INT8 ? "CAST(" + sum + " AS pg_catalog.int8)" : sum;
            case SAME -> "pg_catalog." + function + "(" + Partial.column(first) + ")";
            case AVERAGE ->
                switch (type) {
                    case INT8, NUMERIC -> "pg_catalog.numeric_div(" + sum + ", " + count + ")";
                    case FLOAT8 -> "pg_catalog.float8div(" + sum + ", " + count + "::pg_catalog.float8)";
                    case INTERVAL -> "pg_catalog.interval_div(" + sum + ", " + count + "::pg_catalog.float8)";
                    // The sum of float4 values is a float4, but their average is computed in float8.
                    default -> null;
                };
        };
    }
}
