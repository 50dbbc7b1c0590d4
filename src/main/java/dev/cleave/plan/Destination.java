package dev.cleave.plan;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Position;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The node that takes a new row. A row that is being dropped is refused here and not left to the guard, which it would
 * never reach if it met a hidden row in a unique index.
 */
public final class Destination {
    private Destination() {}

    /** Null if the key is in no group of a list. Hot. */
    public static @Nullable String of(List<KeyValue> key, Keyspace keyspace) {
        if (keyspace.dropped().isEmpty()) {
            return keyspace.function().ownerOf(key, keyspace.placement());
        }
        Position position = keyspace.function().positionOf(key);
        if (position != null && keyspace.dropped().contains(position)) {
            throw new SqlError(
                            SqlState.NOT_IN_PREREQUISITE_STATE,
                            "cleave: this row lies in partitions of keyspace \"" + keyspace.name()
                                    + "\" that are being dropped")
                    .withHint("Write it again when cleave.moves shows that the drop is done.");
        }
        return position == null ? null : keyspace.placement().ownerOf(position);
    }
}
