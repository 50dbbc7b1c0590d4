package dev.cleave.plan.cache;

import dev.cleave.error.SqlError;
import dev.cleave.partition.KeySet;
import dev.cleave.partition.KeyValue;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.keys.Pin;
import dev.cleave.plan.keys.Scan;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Slice} before the parameters are bound.
 *
 * @param telling the columns whose values in the pin are those of the rows
 */
record Selection(int table, int width, @Nullable Pin pin, List<Integer> telling) {
    /** A longer list of values takes more time to follow than it saves. */
    private static final int MAX_VALUES = 100;

    static Selection whole(int table) {
        return new Selection(table, 0, null, List.of());
    }

    static Selection of(Scan scan, Predicate<String> tells) {
        int width = scan.sharding.width();
        List<Integer> telling = IntStream.range(0, width)
                .filter(column -> tells.test(scan.sharding.columns().get(column).name()))
                .boxed()
                .toList();
        return new Selection(scan.table.oid(), width, scan.locator().pin, telling);
    }

    Slice bind(@Nullable Parameters parameters) {
        if (pin == null || parameters == null) {
            return Slice.whole(table);
        }
        KeySet keys;
        try {
            keys = pin.keys(parameters);
        } catch (SqlError unreadable) {
            // The node will say whether anything is wrong with the parameter.
            return Slice.whole(table);
        }
        Map<Integer, List<KeyValue>> values = new HashMap<>();
        for (int column : telling) {
            List<List<KeyValue>> listed = keys.passed(column, 0).listed(1);
            if (listed != null && listed.size() <= MAX_VALUES) {
                values.put(column, listed.stream().map(key -> key.get(0)).toList());
            }
        }
        return new Slice(table, width, values);
    }
}
