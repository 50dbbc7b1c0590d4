package dev.cleave.model;

import java.util.List;

/**
 * What a statement does with the keys that it reaches.
 *
 * @param table its OID on home; 0 for a routine
 * @param isRow whether the table has at most one row for a key
 */
public record Access(Kind kind, int table, boolean isRow) {
    public enum Kind {
        READ,
        /** A read that the router has answered from its cache, and so no load on any node. */
        CACHED,
        /** Changes rows or locks them. */
        WRITE,
        INSERT
    }

    public static Access to(Relation table, List<String> key, Kind kind) {
        return new Access(kind, table.oid(), !table.primaryKey().isEmpty() && key.containsAll(table.primaryKey()));
    }

    public boolean writes() {
        return kind == Kind.WRITE || kind == Kind.INSERT;
    }

    public Access cached() {
        return new Access(Kind.CACHED, table, isRow);
    }
}
