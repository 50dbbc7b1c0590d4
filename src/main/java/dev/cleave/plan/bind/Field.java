package dev.cleave.plan.bind;

import dev.cleave.model.Column;
import dev.cleave.plan.keys.KeyColumn;
import dev.cleave.plan.keys.Scan;
import dev.cleave.sql.Expr;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A column of a table, a join or a query, with what is known of its value.
 *
 * @param name null if it is not known
 * @param type 0 if it is not known
 * @param keyOf the columns of keys that it is, unless it is NULL
 * @param restricts the columns of keys whose rows can be dropped early when a condition on this field rejects them
 * @param constant the literal or parameter that it is, unless it is NULL
 * @param origin the column of a table that it is
 * @param reference where that table or its view stands in FROM, if this field is one of its own
 */
public record Field(
        @Nullable String name,
        int type,
        List<KeyColumn> keyOf,
        List<KeyColumn> restricts,
        @Nullable Expr constant,
        @Nullable Column origin,
        @Nullable Reference reference) {

    public static final Field OPAQUE = opaque(null);

    public static Field opaque(@Nullable String name) {
        return new Field(name, 0, List.of(), List.of(), null, null, null);
    }

    static Field constant(Expr value) {
        return new Field(null, 0, List.of(), List.of(), value, null, null);
    }

    /** The same value as a column of an enclosing query or join. */
    public Field exposedAs(@Nullable String newName) {
        return new Field(newName, type, keyOf, restricts, constant, origin, null);
    }

    /** Whether it is that column of the scan's key in each row that comes of a row of the scan, and so never NULL for another reason. */
    public boolean standsFor(Scan scan, int column) {
        return isKey(scan, column) && restricts.stream().anyMatch(key -> key.is(scan, column));
    }

    /** Whether it is that column of the scan's key, unless it is NULL. */
    public boolean isKey(Scan scan, int column) {
        return keyOf.stream().anyMatch(key -> key.is(scan, column));
    }

    /** Whether it is certain to sort as the positions of its values do, which text does only under some collations. */
    public boolean sortsByBytes() {
        return restricts.isEmpty()
                ? origin != null && origin.byteOrder()
                : restricts.stream().allMatch(KeyColumn::ordered);
    }

    Field restricting(Predicate<KeyColumn> kept) {
        return restricts.isEmpty()
                ? this
                : new Field(name, type, keyOf, restricts.stream().filter(kept).toList(), constant, origin, reference);
    }

    Field withKeys(UnaryOperator<KeyColumn> change) {
        return new Field(
                name,
                type,
                keyOf.stream().map(change).toList(),
                restricts.stream().map(change).toList(),
                constant,
                origin,
                reference);
    }

    /** Notes that the statement reads it. */
    void use() {
        if (reference != null && name != null) {
            reference.usedColumns.merge(name, 1, Integer::sum);
        }
    }

    /** Notes that a star selects it, which is not counted as one more mention. */
    void useByStar() {
        if (reference != null && name != null) {
            reference.usedColumns.putIfAbsent(name, 0);
            reference.starred = true;
        }
    }
}
