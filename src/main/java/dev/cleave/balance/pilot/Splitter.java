package dev.cleave.balance.pilot;

import static java.util.Comparator.comparingLong;

import dev.cleave.balance.Demand;
import dev.cleave.balance.Group;
import dev.cleave.balance.pilot.Action.Trouble;
import dev.cleave.balance.pilot.Charge.Cause;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.PriorityQueue;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Splits the ranges of one keyspace that are too large or too busy. */
final class Splitter {
    /** A split must leave this part of the threshold on either side. If none does, the range is mostly one key. */
    private static final double LEAST_SIDE = 1.0 / 8;

    /** A median whose lower side gains or loses more than this part of the requests is following a moving target. */
    private static final double MOST_DRIFT = 0.15;

    /** A node's sample cannot tell the sizes of more ranges than this. */
    private static final int MOST_RANGES_A_NODE = 1024;

    private static final int MOST_PARTITIONS = 16_384;

    /** @param below the part of the range's requests that came before the median */
    private record Candidate(Position median, double below, Instant since) {}

    private Map<Interval, Candidate> candidates = new HashMap<>();

    /** Sizes come first, as their splits may relieve a busy range too. */
    List<Action> decide(Charge charge, Sizes sizes, Instant now) {
        List<Action> actions = new ArrayList<>();
        if (charge.settings().splitSize() > 0) {
            bySize(charge, sizes, actions);
        }
        if (charge.settings().splitRate() > 0 && actions.stream().allMatch(Action.Advise.class::isInstance)) {
            byLoad(charge, now, actions);
        }
        return actions;
    }

    private static void bySize(Charge charge, Sizes sizes, List<Action> actions) {
        long limit = sizeLimit(charge, sizes);
        PriorityQueue<Interval> largestFirst = new PriorityQueue<>(comparingLong(range -> -sizes.bytesIn(range)));
        largestFirst.addAll(ranges(charge));
        TreeSet<Position> made = new TreeSet<>();
        while (!largestFirst.isEmpty() && sizes.bytesIn(largestFirst.element()) > limit && hasRoom(charge, made)) {
            Interval range = largestFirst.remove();
            Position bound = madeIn(range, made);
            if (bound == null) {
                bound = sizes.middleOf(range);
                long bytes = sizes.bytesIn(range);
                long below = bound == null ? 0 : sizes.bytesIn(new Interval(range.lower(), bound));
                if (bound == null || Math.min(below, bytes - below) < LEAST_SIDE * limit) {
                    actions.add(largeKeyIn(range, sizes));
                    continue;
                }
                actions.add(new Action.Split(
                        bound,
                        Cause.SIZE,
                        "the range held %s, and split_size is %s"
                                .formatted(
                                        Words.size(bytes),
                                        Words.size(charge.settings().splitSize()))));
                made.addAll(Group.inEachBucket(bound, charge.workload().scheme()));
            }
            largestFirst.add(new Interval(range.lower(), bound));
            largestFirst.add(new Interval(bound, range.upper()));
        }
    }

    private static long sizeLimit(Charge charge, Sizes sizes) {
        Map<String, Long> held = new HashMap<>();
        charge.placement()
                .partitions()
                .forEach(each -> held.merge(each.node(), sizes.bytesIn(each.interval()), Long::sum));
        return Math.max(charge.settings().splitSize(), Collections.max(held.values()) / MOST_RANGES_A_NODE);
    }

    private static Action largeKeyIn(Interval range, Sizes sizes) {
        Position key =
                Collections.max(sizes.keysIn(range), comparingLong(each -> sizes.bytesIn(Interval.startingWith(each))));
        return new Action.Advise(
                key,
                Trouble.LARGE,
                "it holds %s, and a single key cannot be split"
                        .formatted(Words.size(sizes.bytesIn(Interval.startingWith(key)))));
    }

    private void byLoad(Charge charge, Instant now, List<Action> actions) {
        Demand demand = charge.demand();
        double limit = charge.settings().splitRate();
        Map<Interval, Candidate> next = new HashMap<>();
        TreeSet<Position> made = new TreeSet<>();
        for (Interval range : ranges(charge)) {
            double rate = demand.rateIn(range);
            if (rate <= limit || madeIn(range, made) != null || !hasRoom(charge, made)) {
                continue;
            }
            Candidate earlier = candidates.get(range);
            if (earlier != null && now.isBefore(earlier.since().plus(Charge.WINDOW))) {
                next.put(range, earlier);
            } else if (earlier != null && stillHalves(earlier, range, demand, limit)) {
                actions.add(new Action.Split(
                        earlier.median(),
                        Cause.LOAD,
                        "the range had %s, and split_rate is %d".formatted(Words.rate(rate), Math.round(limit))));
                made.addAll(
                        Group.inEachBucket(earlier.median(), charge.workload().scheme()));
            } else {
                Position median = demand.middleOf(range);
                if (median != null) {
                    next.put(range, new Candidate(median, partBelow(median, range, demand), now));
                }
                if (earlier != null || median == null) {
                    adviseOn(range, charge, actions);
                }
            }
        }
        candidates = next;
    }

    private static boolean stillHalves(Candidate candidate, Interval range, Demand demand, double limit) {
        double below = partBelow(candidate.median(), range, demand);
        return Math.abs(below - candidate.below()) <= MOST_DRIFT
                && Math.min(below, 1 - below) * demand.rateIn(range) >= LEAST_SIDE * limit;
    }

    private static double partBelow(Position bound, Interval range, Demand demand) {
        return demand.rateIn(new Interval(range.lower(), bound)) / demand.rateIn(range);
    }

    private static void adviseOn(Interval range, Charge charge, List<Action> actions) {
        for (Charge.HotKey key : charge.hotKeys()) {
            if (range.contains(key.position()) && key.rate() > charge.demand().rateIn(range) / 2) {
                actions.add(Action.Advise.on(key));
            }
        }
    }

    /** Those that may be split. */
    private static List<Interval> ranges(Charge charge) {
        return charge.placement().partitions().stream()
                .filter(each -> !each.pinned() && !charge.held().touches(each.interval()))
                .map(Partition::interval)
                .toList();
    }

    /** Under a salt, the split of another bucket's range may have made a bound in this one. */
    private static @Nullable Position madeIn(Interval range, NavigableSet<Position> made) {
        Position bound = made.higher(range.lower());
        return bound != null && range.contains(bound) ? bound : null;
    }

    private static boolean hasRoom(Charge charge, NavigableSet<Position> made) {
        return charge.placement().partitions().size() + made.size() < MOST_PARTITIONS
                && made.size() < Autopilot.BOUNDS_AT_ONCE;
    }
}
