package dev.cleave.balance;

import static java.util.stream.Collectors.toMap;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Where the requests to a keyspace go, as far as a sample of its keys tells. Rates are a second's. Immutable. */
public final class Demand {
    public static final Demand NONE = new Demand(Map.of(), Map.of(), Map.of());

    /** The sample is kept in whole numbers of this many requests a second. */
    static final double UNIT = 0.001;

    private final Sizes sample;
    private final Map<String, Double> keyless;
    private final Map<Position, Position> stems;

    /**
     * Takes the rates that routers report.
     *
     * @param keyed each position is that of a key, and stands for the requests to it or near it
     * @param keyless for each node, the requests that name no key, and so follow none to another node
     * @param stems for the keys that end in NULLs, their positions without those
     */
    public Demand(Map<Position, Double> keyed, Map<String, Double> keyless, Map<Position, Position> stems) {
        this.sample = new Sizes(keyed.entrySet().stream()
                .collect(toMap(Map.Entry::getKey, point -> Math.round(point.getValue() / UNIT))));
        this.keyless = Map.copyOf(keyless);
        this.stems = Map.copyOf(stems);
    }

    /** Of the requests that name a key. */
    public double rateIn(Interval interval) {
        return unitsIn(interval) * UNIT;
    }

    /** The sampled key at which a cut best halves the requests. Null if there are not two keys. */
    public @Nullable Position middleOf(Interval interval) {
        return sample.middleOf(interval);
    }

    /** All that each node would get. */
    public Map<String, Double> byNode(Placement placement) {
        Map<String, Double> rates = new HashMap<>(keyless);
        placement.partitions().forEach(each -> rates.merge(each.node(), rateIn(each.interval()), Double::sum));
        return rates;
    }

    Map<String, Double> keyless() {
        return keyless;
    }

    Position stemOf(Position key) {
        return stems.getOrDefault(key, key);
    }

    long unitsIn(Interval interval) {
        return sample.bytesIn(interval);
    }

    List<Position> keysIn(Interval interval) {
        return sample.keysIn(interval);
    }
}
