package dev.cleave.partition;

import java.util.List;
import java.util.Map;

/** How a key becomes a position. docs/keys.md gives the bytes. */
public sealed interface Scheme {
    /** The schemes whose position is the key's token. */
    sealed interface Hashed extends Scheme {
        /** Whether a text that has a {@code {tag}} is hashed by that alone. */
        boolean tags();
    }

    /** Tokens are handed out in {@link Slots}. */
    record Hash(boolean tags) implements Hashed {}

    /** Each node has {@code vnodes} points for a unit of weight, and a token belongs to the next point. */
    record Ring(int vnodes, boolean tags) implements Hashed {}

    /**
     * The position is the key in order.
     *
     * @param salt if above 1, the key's token modulo this number comes first: its <i>bucket</i>
     */
    record Range(int salt) implements Scheme {}

    /**
     * The position is the group of the key's first column, then that of the other columns under the inner scheme. A key
     * of one column serves as both.
     *
     * @param zones of each group
     * @param groups the index of each value's group
     * @param inside a {@link Hash} or a {@link Range}
     */
    record Listed(List<String> zones, Map<KeyValue, Integer> groups, Scheme inside) implements Scheme {
        public Listed {
            zones = List.copyOf(zones);
            groups = Map.copyOf(groups);
        }
    }
}
