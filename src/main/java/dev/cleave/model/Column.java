package dev.cleave.model;

import org.jspecify.annotations.Nullable;

/**
 * A column of a table or view.
 *
 * @param typeSql the type with its modifier, as a cast would name it
 * @param collationSql the collation's qualified name, if it is not the type's own
 * @param byteOrder false if it has a collation that may order texts otherwise than by their bytes in UTF-8
 * @param defaultSql what an INSERT that omits the column stores: its default, its domain's or its identity's next value
 * @param sequence the sequence of a serial or identity column; otherwise 0
 */
public record Column(
        String name,
        int type,
        int typeModifier,
        String typeSql,
        @Nullable String collationSql,
        boolean byteOrder,
        @Nullable String defaultSql,
        Generation generation,
        int sequence) {

    public enum Generation {
        NONE,
        IDENTITY_BY_DEFAULT,
        IDENTITY_ALWAYS,
        /** Computed from the row's other columns. It has no default. */
        COMPUTED
    }

    public Column named(String other) {
        return new Column(
                other, type, typeModifier, typeSql, collationSql, byteOrder, defaultSql, generation, sequence);
    }

    public boolean isIdentity() {
        return generation == Generation.IDENTITY_BY_DEFAULT || generation == Generation.IDENTITY_ALWAYS;
    }
}
