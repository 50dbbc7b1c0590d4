package dev.cleave.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The names that PostgreSQL gives to the columns of a result. */
public final class ColumnNames {
    private static final String NAMELESS = "?column?";

    private ColumnNames() {}

    /** Null if the name depends on the columns of a table, as with {@code *} and {@code (SELECT * FROM t)}. */
    public static @Nullable String of(Query.Item item) {
        return item.alias() != null ? item.alias() : of(item.value());
    }

    /** See {@link #of(Query.Item)}. */
    public static @Nullable String of(Expr value) {
        return guess(value).name();
    }

    /** A weak name gives way to that of a cast or a CASE around it. */
    private record Guess(@Nullable String name, boolean strong) {}

    private static Guess guess(Expr value) {
        if (value instanceof Expr.Column column) {
            return strong(column.star() ? null : last(column.names()));
        } else if (value instanceof Expr.Call call) {
            return strong(call.name().last());
        } else if (value instanceof Expr.Cast cast) {
            return orElse(guess(cast.operand()), cast.type().name().last());
        } else if (value instanceof Expr.Row) {
            return strong("row");
        } else if (value instanceof Expr.Array) {
            return strong("array");
        } else if (value instanceof Expr.Operator operator && operator.name().equals("IS NORMALIZED")) {
            return strong("is_normalized");
        } else if (value instanceof Expr.Subquery subquery) {
            return switch (subquery.kind()) {
                case EXISTS -> strong("exists");
                case ARRAY -> strong("array");
                case SCALAR, ROWS -> strong(firstColumn(subquery.query()));
            };
        } else if (value instanceof Expr.Other other) {
            return switch (other.form()) {
                case FIELD -> strong(other.label().equals("*") ? null : other.label());
                case COLLATE, SUBSCRIPT -> guess(other.parts().get(0));
                case CASE ->
                    other.label().isEmpty() ? new Guess("case", false) : orElse(guess(last(other.parts())), "case");
                default -> new Guess(NAMELESS, false);
            };
        }
        return new Guess(NAMELESS, false);
    }

    private static @Nullable String firstColumn(Query query) {
        if (query instanceof Query.Select select) {
            Query.Item first = select.items().item();
            return first == null ? NAMELESS : of(first);
        } else if (query instanceof Query.SetOperation operation) {
            return firstColumn(operation.operands().get(0));
        } else if (query instanceof Query.Parenthesized parenthesized) {
            return firstColumn(parenthesized.inner());
        }
        return "column1";
    }

    private static Guess strong(@Nullable String name) {
        return new Guess(name, true);
    }

    private static Guess orElse(Guess inner, String weakName) {
        return inner.strong() ? inner : new Guess(weakName, false);
    }

    private static <T> T last(List<T> list) {
        return list.get(list.size() - 1);
    }
}
