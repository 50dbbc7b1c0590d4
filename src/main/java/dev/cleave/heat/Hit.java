package dev.cleave.heat;

import dev.cleave.model.Access;
import dev.cleave.partition.Position;
import org.jspecify.annotations.Nullable;

/**
 * One place that a statement has reached.
 *
 * @param key the ordered forms of its columns, one after another; null if only the position is known
 * @param isKey whether the position is that of a key, and does not just stand for a scan
 * @param requests for how many of the statement's it stands
 */
record Hit(Position position, @Nullable Position key, boolean isKey, Access access, double requests) {}
