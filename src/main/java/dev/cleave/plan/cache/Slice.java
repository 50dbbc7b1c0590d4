package dev.cleave.plan.cache;

import dev.cleave.partition.KeyValue;
import java.util.List;
import java.util.Map;

/**
 * The rows of a cached table that one execution may read or change.
 *
 * @param table its OID on home; that of the root for a native partition
 * @param width how many columns the table's keys have; 0 if they tell nothing here
 * @param values by their indexes, the columns of which all values are known
 */
public record Slice(int table, int width, Map<Integer, List<KeyValue>> values) {
    public static Slice whole(int table) {
        return new Slice(table, 0, Map.of());
    }
}
