package dev.cleave.plan.keys;

import dev.cleave.model.Keyspace;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Partition;
import dev.cleave.plan.Parameters;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds, for the parameters of one execution, where the rows that matter to a scan may lie. */
public final class Locator {
    private static final KeyReader.Constant[][] UNLISTED = {};

    public final Pin pin;

    private final Scan scan;
    private final Sharding sharding;
    private final Keyspace keyspace;
    /** The keys, each a value for every column, if the pin just lists some; otherwise none. */
    private final KeyReader.Constant[][] listed;

    Locator(Scan scan, List<Pin> pins) {
        this.scan = scan;
        this.sharding = scan.sharding;
        this.keyspace = sharding.keyspace();
        this.pin = Pin.all(pins);
        this.listed = listedBy(pin, sharding.width());
    }

    public Intervals positions(Parameters parameters) {
        return pin.keys(parameters).positions(keyspace.function());
    }

    /** The keys that matter, one for each row of an INSERT; null unless the statement lists them. */
    public @Nullable List<List<KeyValue>> keys(Parameters parameters) {
        List<List<KeyValue>> keys = new ArrayList<>(listed.length);
        for (KeyReader.Constant[] columns : listed) {
            KeyValue[] key = read(columns, parameters);
            if (key == null) {
                break;
            }
            keys.add(Arrays.asList(key));
        }
        return listed.length > 0 && keys.size() == listed.length
                ? keys
                : pin.keys(parameters).listed(sharding.width());
    }

    public boolean namesOneKey() {
        return listed.length == 1;
    }

    /** The node that owns all the keys that matter, or null if it takes {@link #owners} to tell. Hot. */
    public @Nullable String soleOwner(Parameters parameters) {
        if (parameters.nodesOf(scan) != null) {
            return null;
        }
        String sole = null;
        for (KeyReader.Constant[] key : listed) {
            String owner = ownerOf(key, parameters);
            if (owner == null || (sole != null && !sole.equals(owner))) {
                return null;
            }
            sole = owner;
        }
        return sole;
    }

    /** Empty if no row can matter. */
    public Collection<String> owners(Parameters parameters) {
        List<String> found = parameters.nodesOf(scan);
        if (found != null) {
            return found;
        }
        List<String> all = keyspace.placement().owners();
        Set<String> owners = new HashSet<>();
        Set<KeyValue> elements = sharding.width() == 1 && pin instanceof Pin.Among among
                ? among.elements().read(parameters)
                : null;
        if (elements != null) {
            for (KeyValue element : elements) {
                String owner = keyspace.function().ownerOf(element, keyspace.placement());
                if (owner != null) {
                    owners.add(owner);
                }
            }
            return owners;
        }
        Intervals positions = positions(parameters);
        if (positions.equals(Intervals.ALL)) {
            return all;
        }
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
    public boolean mayReachDropped(Parameters parameters) {
        return !keyspace.dropped().isEmpty()
                && !positions(parameters).overlap(keyspace.dropped()).isEmpty();
    }

    /** Null also for a key with a NULL, whose meaning depends on the comparison. */
    private @Nullable String ownerOf(KeyReader.Constant[] columns, Parameters parameters) {
        if (columns.length == 1) {
            KeyValue value = columns[0].read(parameters);
            return value == null || value instanceof KeyValue.Null
                    ? null
                    : keyspace.function().ownerOf(value, keyspace.placement());
        }
        KeyValue[] key = read(columns, parameters);
        return key == null ? null : sharding.ownerOf(Arrays.asList(key));
    }

    private static KeyValue @Nullable [] read(KeyReader.Constant[] columns, Parameters parameters) {
        KeyValue[] key = new KeyValue[columns.length];
        for (int i = 0; i < key.length; i++) {
            KeyValue value = columns[i].read(parameters);
            if (value == null || value instanceof KeyValue.Null) {
                return null;
            }
            key[i] = value;
        }
        return key;
    }

    private static KeyReader.Constant[][] listedBy(Pin pin, int width) {
        List<Pin> alternatives = pin instanceof Pin.Any any ? any.pins() : List.of(pin);
        KeyReader.Constant[][] keys = new KeyReader.Constant[alternatives.size()][width];
        for (int i = 0; i < keys.length; i++) {
            List<Pin> columns = alternatives.get(i) instanceof Pin.All all ? all.pins() : List.of(alternatives.get(i));
            if (columns.size() != width) {
                return UNLISTED;
            }
            for (Pin column : columns) {
                if (!(column instanceof Pin.Compare compare)
                        || !compare.comparison().isEquality()
                        || keys[i][compare.column()] != null) {
                    return UNLISTED;
                }
                keys[i][compare.column()] = compare.constant();
            }
        }
        return keys;
    }
}
