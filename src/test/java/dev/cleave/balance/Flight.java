package dev.cleave.balance;

import static java.util.Objects.requireNonNull;

import dev.cleave.balance.pilot.Action;
import dev.cleave.balance.pilot.Autopilot;
import dev.cleave.balance.pilot.Charge;
import dev.cleave.balance.pilot.Settings;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** One keyspace under an {@link Autopilot}, on paper. Each look sees a new window of random requests. */
final class Flight {
    static final int KEYS = 400;

    private static final Duration HOLD = Duration.ofMinutes(15);

    final List<Action> done = new ArrayList<>();
    final List<Action.Advise> advice = new ArrayList<>();
    final Map<Position, Charge.Cause> bounds = new HashMap<>();
    final List<Position> pins = new ArrayList<>();
    final List<Position> keys;
    Placement placement;
    Sizes sizes;
    Settings settings = new Settings(0, 0, 0, true, null);
    Intervals held = Intervals.NONE;
    Map<String, Double> scans = Map.of();
    boolean rising;
    boolean refusesMoves;

    private final Scheme scheme;
    private final List<Member> nodes;
    private final Random random;
    private final Autopilot autopilot = new Autopilot();
    private final Map<Interval, Instant> moved = new HashMap<>();
    private Instant now = Instant.EPOCH;

    /** The keyspace is as it was declared, with 1,000 bytes a key. */
    Flight(Scheme scheme, List<Member> nodes, long seed, long... given) {
        this.scheme = scheme;
        this.nodes = nodes;
        random = new Random(seed);
        keys = IntStream.range(0, KEYS)
                .mapToObj(key -> Samples.positionOf(scheme, key))
                .toList();
        sizes = new Sizes(Samples.rows(scheme, KEYS));
        placement = Samples.declared(scheme, given);
    }

    Flight spread() {
        placement = Rebalancer.balance(scheme, placement, sizes, nodes);
        return this;
    }

    /** The rates are each key's requests a second. */
    void fly(Duration length, IntToDoubleFunction rates) {
        for (Instant end = now.plus(length); now.isBefore(end); now = now.plus(Charge.WINDOW)) {
            Charge charge = observe(rates);
            autopilot
                    .decide(new Autopilot.Look(
                            now, nodes, List.of(charge.workload()), List.of(charge), Map.of("k", sizes), name -> sizes))
                    .forEach(this::carryOut);
        }
    }

    /** The busiest node's multiple of its share, by the true rates. */
    double busiest(IntToDoubleFunction rates) {
        double level = IntStream.range(0, KEYS).mapToDouble(rates).sum()
                / nodes.stream().mapToDouble(Member::weight).sum();
        return Collections.max(nodes.stream()
                .filter(node -> node.weight() > 0)
                .map(node -> IntStream.range(0, KEYS)
                                .filter(key -> ownerOf(key).equals(node.name()))
                                .mapToDouble(rates)
                                .sum()
                        / (level * node.weight()))
                .toList());
    }

    String ownerOf(int key) {
        return placement.ownerOf(keys.get(key));
    }

    long count(Class<? extends Action> kind) {
        return done.stream().filter(kind::isInstance).count();
    }

    private Charge observe(IntToDoubleFunction rates) {
        double seconds = (double) Charge.WINDOW.toSeconds();
        Map<Position, Double> seen = new HashMap<>();
        for (int key = 0; key < KEYS; key++) {
            long requests = poisson(rates.applyAsDouble(key) * seconds);
            if (requests > 0) {
                seen.put(keys.get(key), requests / seconds);
            }
        }
        double total = seen.values().stream().reduce(0.0, Double::sum);
        List<Charge.HotKey> hot = rising
                ? List.of(new Charge.HotKey(Collections.max(seen.keySet()), total, true))
                : keys.stream()
                        .filter(key -> seen.getOrDefault(key, 0.0) > 0.025 * total)
                        .map(key -> new Charge.HotKey(key, seen.get(key), false))
                        .toList();
        moved.values().removeIf(time -> time.plus(HOLD).isBefore(now));
        return new Charge(
                new Workload("k", scheme, placement, new Demand(seen, scans, Map.of())),
                settings,
                hot,
                Map.copyOf(bounds),
                List.copyOf(pins),
                held,
                new Intervals(List.copyOf(moved.keySet())));
    }

    private long poisson(double mean) {
        if (mean > 20) {
            return Math.round(mean + Math.sqrt(mean) * random.nextGaussian());
        }
        long count = 0;
        for (double time = random.nextExponential(); time < mean; time += random.nextExponential()) {
            count++;
        }
        return count;
    }

    private void carryOut(Charge charge, List<Action> actions) {
        if (refusesMoves && actions.stream().anyMatch(Action.Move.class::isInstance)) {
            autopilot.failed(charge, now);
        } else {
            actions.forEach(this::apply);
        }
    }

    private void apply(Action action) {
        if (action instanceof Action.Advise advise) {
            advice.add(advise);
            return;
        }
        done.add(action);
        if (action instanceof Action.Split split) {
            for (Position bound : Group.inEachBucket(split.bound(), scheme)) {
                Interval upper = new Interval(
                        bound, placement.partitionOf(bound).interval().upper());
                change(upper, old -> new Partition(upper, old.node(), true, false));
                bounds.put(bound, split.cause());
            }
        } else if (action instanceof Action.Merge merge) {
            for (Position bound : merge.bounds()) {
                change(placement.partitionOf(bound).interval(), old -> new Partition(old.interval(), old.node()));
                requireNonNull(bounds.remove(bound));
            }
        } else if (action instanceof Action.Isolate isolate) {
            change(isolate.key(), old -> new Partition(old.interval(), old.node(), old.cut(), true));
            pins.add(isolate.key().lower());
        } else if (action instanceof Action.Release release) {
            change(release.key(), old -> new Partition(old.interval(), old.node(), old.cut(), false));
            pins.remove(release.key().lower());
        } else if (action instanceof Action.Move move) {
            for (Transfer transfer : Transfer.between(placement, move.wanted(), sizes)) {
                placement = placement.with(transfer.interval(), transfer.target());
                moved.put(transfer.interval(), now);
            }
        }
    }

    /** The part lies within one partition. */
    private void change(Interval part, UnaryOperator<Partition> how) {
        String owner = placement.ownerOf(part.lower());
        placement = new Placement(placement.with(part, "?").partitions().stream()
                .map(each -> each.node().equals("?") ? how.apply(each.on(owner)) : each)
                .toList());
    }
}
