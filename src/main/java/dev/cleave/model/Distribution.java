package dev.cleave.model;

/** Where a table's rows lie. A table that has no distribution is plain: all its rows are on home. */
public sealed interface Distribution {
    /** Each row lies on the node that owns its key. An integer column may be narrower than its keyspace's type. */
    record Sharded(String keyspace, String keyColumn) implements Distribution {}

    /** Every node has all the rows. They are written on home. */
    record Replicated() implements Distribution {}
}
