package dev.cleave.plan.keys;

import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Values;
import org.jspecify.annotations.Nullable;

/** How a column of a key, on the left, relates to a value. */
public enum Comparison {
    EQUAL,
    /** Equal, or both NULL. */
    SAME,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST;

    /** Null for any other operator. */
    static @Nullable Comparison of(String operator) {
        return switch (operator.startsWith("pg_catalog.") ? operator.substring("pg_catalog.".length()) : operator) {
            case "=" -> EQUAL;
            case "<" -> LESS;
            case "<=" -> AT_MOST;
            case ">" -> GREATER;
            case ">=" -> AT_LEAST;
            default -> null;
        };
    }

    boolean isEquality() {
        return this == EQUAL || this == SAME;
    }

    /** With the sides swapped. */
    Comparison mirrored() {
        return switch (this) {
            case LESS -> GREATER;
            case AT_MOST -> AT_LEAST;
            case GREATER -> LESS;
            case AT_LEAST -> AT_MOST;
            default -> this;
        };
    }

    Comparison strict() {
        return this == AT_MOST ? LESS : this == AT_LEAST ? GREATER : this;
    }

    /** The column's values for which it is true. */
    Values with(KeyValue value) {
        if (value instanceof KeyValue.Null && this != SAME) {
            return Values.none();
        }
        return switch (this) {
            case EQUAL, SAME -> Values.of(value);
            case LESS, AT_MOST -> Values.below(value, this == AT_MOST);
            case GREATER, AT_LEAST -> Values.above(value, this == AT_LEAST);
        };
    }

    /**
     * The same for a value that is not exactly one of the column's, such as 1.5 for an integer.
     *
     * @param least of the column's values that may be at least as great as it
     * @param greatest of those that may be at most as great
     */
    Values with(KeyValue least, KeyValue greatest) {
        return switch (this) {
            case LESS, AT_MOST -> Values.below(greatest, true);
            case GREATER, AT_LEAST -> Values.above(least, true);
            default -> Values.above(least, true).and(Values.below(greatest, true));
        };
    }
}
