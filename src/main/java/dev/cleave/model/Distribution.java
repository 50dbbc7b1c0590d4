package dev.cleave.model;

import java.util.List;

/** Where a table's rows lie. A table that has no distribution is plain: all its rows are on home. */
public sealed interface Distribution {
    /**
     * Each row lies on the node that owns its key. An integer column may be narrower than its keyspace's type.
     *
     * @param indexes empty for a partitioned table, whose partitions have their own
     */
    record Sharded(String keyspace, List<String> keyColumns, List<GlobalIndex> indexes) implements Distribution {
        public Sharded {
            keyColumns = List.copyOf(keyColumns);
            indexes = List.copyOf(indexes);
        }

        public Sharded(String keyspace, List<String> keyColumns) {
            this(keyspace, keyColumns, List.of());
        }

        public Sharded(String keyspace, String... keyColumns) {
            this(keyspace, List.of(keyColumns));
        }
    }

    /** Every node has all the rows. They are written on home. */
    record Replicated() implements Distribution {}
}
