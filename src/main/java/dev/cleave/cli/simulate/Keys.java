package dev.cleave.cli.simulate;

import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import java.util.List;

/**
 * The key of each row, in the order of their arrival. The last tenth arrive after the nodes have changed.
 *
 * @param source where they come from, for people
 */
public record Keys(String source, KeyType type, List<KeyValue> values) {
    public static final int FEWEST = 10;
    public static final int MOST = 2_000_000;

    /** How many rows are there before the change. */
    int stored() {
        return values.size() - written();
    }

    int written() {
        return values.size() / FEWEST;
    }
}
