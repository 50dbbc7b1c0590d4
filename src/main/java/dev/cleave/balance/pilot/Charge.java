package dev.cleave.balance.pilot;

import dev.cleave.balance.Demand;
import dev.cleave.balance.Workload;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * A keyspace that Cleave looks after, at one moment.
 *
 * @param bounds those that Cleave made
 * @param pins the keys that Cleave isolated
 * @param held where an administrator has lately merged partitions or released a key
 * @param moved what moves have lately concerned, whoever asked for them and however they ended
 */
public record Charge(
        Workload workload,
        Settings settings,
        List<HotKey> hotKeys,
        Map<Position, Cause> bounds,
        List<Position> pins,
        Intervals held,
        Intervals moved) {
    /** Rates are of the last ten seconds. Two that are this far apart have no request in common. */
    public static final Duration WINDOW = Duration.ofSeconds(10);

    /** What was done for load is undone once the load has stayed away this long. */
    static final Duration CALM = Duration.ofMinutes(10);

    public enum Cause {
        SIZE,
        LOAD
    }

    /**
     * A row of {@code cleave.hot_keys}.
     *
     * @param rising whether it is no single key, but the end of a range at which new keys arrive
     */
    public record HotKey(Position position, double rate, boolean rising) {}

    public String name() {
        return workload.keyspace();
    }

    public Placement placement() {
        return workload.placement();
    }

    Demand demand() {
        return workload.demand();
    }
}
