package dev.cleave.plan.read;

import dev.cleave.model.Schema;
import dev.cleave.model.Type;
import dev.cleave.plan.bind.Field;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the planner knows of a column of a {@link Partial}.
 *
 * @param type 0 if it is not known
 * @param collation as SQL; empty for the type's own, and null if it is not known
 */
record Slot(int type, @Nullable String collation) {
    private static final Set<String> COLLATABLE = Set.of("text", "varchar", "bpchar", "name");

    /** For a column that has no collation, or is never compared. */
    static Slot plain(int type) {
        return new Slot(type, "");
    }

    static Slot of(Field field, Schema schema) {
        return of(field.type(), field, schema);
    }

    /** For a value that takes its collation from a field. */
    static Slot of(int type, Field source, Schema schema) {
        if (!mayBeCollatable(type, schema)) {
            return plain(type);
        }
        Type from = schema.type(source.type());
        // A domain or a name has a collation of its own, which the type that it travels as may lack.
        boolean known =
                from != null && from.kind() != Type.Kind.DOMAIN && !from.name().equals("name");
        return new Slot(
                type,
                known && source.origin() != null
                        ? Objects.requireNonNullElse(source.origin().collationSql(), "")
                        : null);
    }

    /** An array has lost the collation of the values in it. */
    String restore(String value) {
        return collation == null || collation.isEmpty() ? value : value + " COLLATE " + collation;
    }

    private static boolean mayBeCollatable(int typeOid, Schema schema) {
        Type type = schema.type(schema.baseTypeOf(typeOid));
        if (type == null || type.kind() == Type.Kind.ARRAY) {
            return type == null || mayBeCollatable(type.element(), schema);
        }
        return type.kind() == Type.Kind.BASE
                && (!type.schema().equals(Schema.BUILT_IN) || COLLATABLE.contains(type.name()));
    }
}
