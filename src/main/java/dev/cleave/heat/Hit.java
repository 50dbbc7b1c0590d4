package dev.cleave.heat;

import dev.cleave.model.Access;
import dev.cleave.partition.Position;
import org.jspecify.annotations.Nullable;

/**
 * One place that a statement has reached.
 *
 * @param key the ordered forms of its columns, one after another; null for a scan, and for a key that is too long to keep
 * @param requests for how many of the statement's it stands
 */
record Hit(Position position, @Nullable Position key, Access access, double requests) {
    boolean isKey() {
        return key != null;
    }
}
