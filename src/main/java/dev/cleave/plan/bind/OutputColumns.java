package dev.cleave.plan.bind;

import dev.cleave.plan.Bindings;
import dev.cleave.sql.Expr;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The two ways in which ORDER BY, DISTINCT ON and GROUP BY can refer to a column of the select list. */
public final class OutputColumns {
    private static final int MAX_DIGITS = 9;

    private OutputColumns() {}

    /** Counts from 1; 0 or less if the expression is not a position. */
    static int position(Expr key) {
        return key instanceof Expr.Literal literal
                        && literal.kind() == Expr.Literal.Kind.INTEGER
                        && literal.value().length() <= MAX_DIGITS
                ? Integer.parseInt(literal.value())
                : 0;
    }

    public static @Nullable String bareName(Expr key) {
        return key instanceof Expr.Column column
                        && !column.star()
                        && column.names().size() == 1
                ? column.names().get(0)
                : null;
    }

    /** The index of the result column that a sort key refers to, or -1 if the key is an expression of its own. */
    public static int indexOf(Expr key, List<Bindings.ResultColumn> columns) {
        String name = bareName(key);
        for (int i = 0; i < columns.size(); i++) {
            if (columns.get(i).name().equals(name) || position(key) == i + 1) {
                return i;
            }
        }
        return -1;
    }
}
