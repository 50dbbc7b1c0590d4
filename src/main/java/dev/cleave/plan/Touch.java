package dev.cleave.plan;

import dev.cleave.model.Access;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyValue;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One way in which a statement reaches a keyspace, for counting load.
 *
 * @param keys those that an execution names, or null if it does not list them
 * @param positions where they lie in that case
 */
public record Touch(
        Keyspace keyspace,
        Access access,
        Function<Parameters, @Nullable List<List<KeyValue>>> keys,
        Function<Parameters, Intervals> positions) {}
