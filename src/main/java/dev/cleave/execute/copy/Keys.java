package dev.cleave.execute.copy;

import dev.cleave.node.NodeSql;
import dev.cleave.partition.KeyValue;
import dev.cleave.plan.CopyPlanner.Spread;
import dev.cleave.wire.Encoding;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the key that each row will be stored with. */
final class Keys {
    private final List<KeyField> fields;

    Keys(Spread spread, Dialect dialect, Encoding encoding, NodeSql home) {
        this.fields = spread.key().stream()
                .map(key -> new KeyField(key, spread.columns().indexOf(key.name()), dialect, encoding, home))
                .toList();
    }

    /** Null for a row that has no valid key. A row whose key reads the clock is replaced by one that spells it out. */
    List<@Nullable List<KeyValue>> of(List<Row> rows) {
        List<@Nullable KeyValue[]> columns = new ArrayList<>();
        fields.forEach(field -> columns.add(field.valuesOf(rows)));
        List<@Nullable List<KeyValue>> keys = new ArrayList<>(rows.size());
        for (int i = 0; i < rows.size(); i++) {
            keys.add(keyOf(i, columns));
        }
        return keys;
    }

    private static @Nullable List<KeyValue> keyOf(int row, List<@Nullable KeyValue[]> columns) {
        List<KeyValue> key = new ArrayList<>(columns.size());
        for (@Nullable KeyValue[] column : columns) {
            KeyValue value = column[row];
            if (value == null) {
                return null;
            }
            key.add(value);
        }
        return key;
    }
}
