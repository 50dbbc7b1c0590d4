package dev.cleave.plan;

import dev.cleave.model.Keyspace;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Partition;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds, for the parameters of one execution, where the rows that matter to a scan may lie. */
final class Locator {
    final Pin pin;

    private final Sharding sharding;
    private final Keyspace keyspace;
    /** The value of each column, if the pin is just one equality a column. */
    private final KeyReader.Constant @Nullable [] point;

    Locator(Sharding sharding, List<Pin> pins) {
        this.sharding = sharding;
        this.keyspace = sharding.keyspace();
        this.pin = Pin.all(pins);
        this.point = pins.size() == sharding.width() ? pointOf(pins) : null;
    }

    Intervals positions(Parameters parameters) {
        return pin.keys(parameters).positions(keyspace.function());
    }

    /** The owner of the one key that matters, or null if it takes {@link #owners} to tell. Hot. */
    @Nullable
    String ownerOfPoint(Parameters parameters) {
        if (point == null) {
            return null;
        } else if (point.length == 1) {
            KeyValue value = point[0].read(parameters);
            return value == null || value instanceof KeyValue.Null ? null : sharding.ownerOf(List.of(value));
        }
        KeyValue[] key = new KeyValue[point.length];
        for (int i = 0; i < key.length; i++) {
            KeyValue value = point[i].read(parameters);
            if (value == null || value instanceof KeyValue.Null) {
                return null;
            }
            key[i] = value;
        }
        return sharding.ownerOf(Arrays.asList(key));
    }

    /** Empty if no row can matter. */
    Collection<String> owners(Parameters parameters) {
        List<String> all = keyspace.placement().owners();
        Intervals positions = positions(parameters);
        if (positions.equals(Intervals.ALL)) {
            return all;
        }
        Set<String> owners = new HashSet<>();
        for (Interval part : positions.parts()) {
            for (Partition partition : keyspace.placement().overlapping(part)) {
                if (owners.add(partition.node()) && owners.size() == all.size()) {
                    return all;
                }
            }
        }
        return owners;
    }

    /** Whether rows that are being dropped may be among those that matter. Hot. */
    boolean mayReachDropped(Parameters parameters) {
        return !keyspace.dropped().isEmpty()
                && !positions(parameters).overlap(keyspace.dropped()).isEmpty();
    }

    private static KeyReader.Constant @Nullable [] pointOf(List<Pin> pins) {
        KeyReader.Constant[] point = new KeyReader.Constant[pins.size()];
        for (Pin pin : pins) {
            if (!(pin instanceof Pin.Compare compare)
                    || !compare.comparison().isEquality()
                    || point[compare.column()] != null) {
                return null;
            }
            point[compare.column()] = compare.constant();
        }
        return point;
    }
}
