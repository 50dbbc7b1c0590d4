package dev.cleave.balance.pilot;

import static java.util.Comparator.comparingLong;

import dev.cleave.balance.Group;
import dev.cleave.balance.Workload;
import dev.cleave.balance.pilot.Charge.Cause;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Takes away the bounds that a {@link Splitter} made, once the ranges on both sides are small and cold together. */
final class Merger {
    /** Cold is at most this part of {@code split_rate}. */
    private static final double COLD = 0.25;

    /** Sizes do not come and go as requests do, so a bound that was made for them need not wait long. */
    private static final Duration SHORT_CALM = Duration.ofSeconds(30);

    private record Pair(Partition lower, Partition upper) {
        Position bound() {
            return upper.interval().lower();
        }

        Interval both() {
            return new Interval(lower.interval().lower(), upper.interval().upper());
        }

        boolean isApart() {
            return !lower.node().equals(upper.node());
        }

        Stream<Partition> sides() {
            return Stream.of(lower, upper);
        }

        /** The lower side, if they are equal. */
        Partition larger(Sizes sizes) {
            return sizes.bytesIn(lower.interval()) >= sizes.bytesIn(upper.interval()) ? lower : upper;
        }
    }

    /** By the bound in the first bucket. */
    private Map<Position, Instant> spareSince = new HashMap<>();

    List<Action> decide(Charge charge, Sizes sizes, Autopilot.Look look) {
        Instant now = look.time();
        Map<Position, Instant> next = new HashMap<>();
        List<List<Pair>> due = new ArrayList<>();
        pairsByPlace(charge).forEach((place, pairs) -> {
            if (pairs.stream().allMatch(pair -> isSpare(pair, charge, sizes))) {
                Instant since = spareSince.getOrDefault(place, now);
                next.put(place, since);
                if (!now.isBefore(since.plus(isForSize(pairs, charge) ? SHORT_CALM : Charge.CALM))) {
                    due.add(pairs);
                }
            }
        });
        spareSince = next;

        List<Action> merges = new ArrayList<>();
        Set<Partition> taken = new HashSet<>();
        for (List<Pair> pairs : due) {
            boolean hasRoom = taken.size() / 2 < Autopilot.BOUNDS_AT_ONCE;
            if (hasRoom && pairs.stream().noneMatch(Pair::isApart) && take(pairs, taken)) {
                merges.add(new Action.Merge(pairs.stream().map(Pair::bound).toList(), reason(pairs, charge, sizes)));
            }
        }
        return merges.isEmpty() && charge.settings().autopilot() ? gather(due, charge, sizes, look) : merges;
    }

    /**
     * Brings the sides of one bound to one node. A bound that was made for load stays if it lies between two nodes, or
     * the rows would move there and back with each day's traffic.
     */
    private static List<Action> gather(List<List<Pair>> due, Charge charge, Sizes sizes, Autopilot.Look look) {
        Map<String, Double> rates = Workload.byNode(look.workloads());
        for (List<Pair> pairs : due) {
            Levels levels =
                    Levels.of(Group.at(pairs.get(0).bound(), charge.workload().scheme()), look.nodes(), rates);
            if (isForSize(pairs, charge)
                    && pairs.stream().flatMap(Pair::sides).allMatch(side -> mayMove(side, charge, levels))
                    && !wouldOverload(pairs, charge, sizes, levels)) {
                Placement wanted = charge.placement();
                for (Pair pair : pairs) {
                    wanted = wanted.with(pair.both(), pair.larger(sizes).node());
                }
                return List.of(new Action.Move(wanted, "for a merge: " + reason(pairs, charge, sizes)));
            }
        }
        return List.of();
    }

    private static boolean mayMove(Partition side, Charge charge, Levels levels) {
        return !charge.moved().touches(side.interval())
                && levels.takers().stream().anyMatch(node -> node.name().equals(side.node()));
    }

    /** What is cold by {@code split_rate} may still be what was moved to relieve a node. */
    private static boolean wouldOverload(List<Pair> pairs, Charge charge, Sizes sizes, Levels levels) {
        Map<String, Double> gains = new HashMap<>();
        for (Pair pair : pairs) {
            String receiver = pair.larger(sizes).node();
            pair.sides()
                    .filter(side -> !side.node().equals(receiver))
                    .forEach(side -> gains.merge(receiver, charge.demand().rateIn(side.interval()), Double::sum));
        }
        return levels.takers().stream().anyMatch(node -> {
            double gain = gains.getOrDefault(node.name(), 0.0);
            return gain > 0 && levels.wouldOverload(levels.rate(node) + gain, node);
        });
    }

    /** A range takes part in one merge at a time, since three may be too large where any two are not. */
    private static boolean take(List<Pair> pairs, Set<Partition> taken) {
        List<Partition> sides = pairs.stream().flatMap(Pair::sides).toList();
        return Collections.disjoint(taken, sides) && taken.addAll(sides);
    }

    private static Map<Position, List<Pair>> pairsByPlace(Charge charge) {
        Map<Position, List<Pair>> places = new TreeMap<>();
        List<Partition> all = charge.placement().partitions();
        for (int i = 1; i < all.size(); i++) {
            Pair pair = new Pair(all.get(i - 1), all.get(i));
            if (charge.bounds().containsKey(pair.bound())) {
                Position place = Group.inEachBucket(
                                pair.bound(), charge.workload().scheme())
                        .get(0);
                places.computeIfAbsent(place, first -> new ArrayList<>()).add(pair);
            }
        }
        return places;
    }

    private static boolean isSpare(Pair pair, Charge charge, Sizes sizes) {
        double splitRate = charge.settings().splitRate();
        return pair.sides().noneMatch(Partition::pinned)
                && !charge.held().touches(pair.both())
                && sizes.bytesIn(pair.both()) < charge.settings().mergeSize()
                && (splitRate == 0 || charge.demand().rateIn(pair.both()) <= COLD * splitRate);
    }

    private static boolean isForSize(List<Pair> pairs, Charge charge) {
        return pairs.stream().allMatch(pair -> charge.bounds().get(pair.bound()) == Cause.SIZE);
    }

    private static String reason(List<Pair> pairs, Charge charge, Sizes sizes) {
        Interval largest = Collections.max(pairs.stream().map(Pair::both).toList(), comparingLong(sizes::bytesIn));
        return "the two ranges held %s and had %s, and merge_size is %s"
                .formatted(
                        Words.size(sizes.bytesIn(largest)),
                        Words.rate(charge.demand().rateIn(largest)),
                        Words.size(charge.settings().mergeSize()));
    }
}
