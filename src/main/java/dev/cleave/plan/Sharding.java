package dev.cleave.plan;

import dev.cleave.model.Column;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.KeyType;

/**
 * How one table is spread.
 *
 * @param modified whether the key column has a length or a precision, so that storing a value may change it
 */
record Sharding(Keyspace keyspace, Column key, boolean modified) {
    /** The key's type, with all integers as one. */
    KeyType family() {
        return keyspace.type().isInteger() ? KeyType.INT8 : keyspace.type();
    }

    String ownerOf(long token) {
        return keyspace.placement().ownerOf(token);
    }

    String ownerOfNull() {
        return ownerOf(dev.cleave.partition.Token.NULL);
    }

    boolean isColocatedWith(Sharding other) {
        return keyspace.name().equals(other.keyspace.name());
    }
}
