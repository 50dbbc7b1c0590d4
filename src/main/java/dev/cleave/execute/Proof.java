package dev.cleave.execute;

import dev.cleave.transaction.Gate;

/** What shows that a read of the one node that an index has named gave the whole answer. {@link Lookup} says why. */
sealed interface Proof {
    record Needless() implements Proof {}

    record AnyRow() implements Proof {}

    /** A query of the node gives this value once the read has its snapshot. */
    record Unchanged(String sql, String value) implements Proof {
        static Unchanged stamp(String value) {
            return new Unchanged(Gate.STAMP, value);
        }

        /** So no transaction has ended there since the index was read. */
        static Unchanged snapshot(String value) {
            return new Unchanged("SELECT pg_catalog.pg_current_snapshot()", value);
        }
    }
}
