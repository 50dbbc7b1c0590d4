package dev.cleave.balance.pilot;

import static java.util.Comparator.comparingDouble;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.cleave.balance.Group;
import dev.cleave.balance.LoadBalancer;
import dev.cleave.balance.Member;
import dev.cleave.balance.Transfer;
import dev.cleave.balance.Workload;
import dev.cleave.balance.pilot.Charge.HotKey;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Moves and isolates keys of one keyspace to relieve overloaded nodes. A plan is first only a proposal, which must hold
 * against later requests. So chance, a burst and a hot spot that wanders move nothing.
 */
final class Steering {
    /** As parts of a node's share: the least relief that is worth a move, and the requests of a key worth isolating. */
    private static final double LEAST_RELIEF = 0.05;

    private static final double WHALE = 0.5;

    /** A proposal holds while it would bring this part of the relief that it promised. */
    private static final double KEPT = 2.0 / 3;

    /** A proposal must hold for as long as its rows would take to move, up to this. */
    private static final Duration LONGEST_TRIAL = Duration.ofMinutes(10);

    /** The bytes a second that are supposed where there is no limit. */
    private static final long FULL_SPEED = 128 << 20;

    private record Proposal(
            Placement from, List<Member> nodes, Placement wanted, Benefit promise, Instant made, Duration trial) {}

    /**
     * What a proposal does for an overloaded node, in multiples of a share.
     *
     * @param after the most that this node, or any that gains requests, would have
     */
    private record Benefit(Member node, double before, double after) {
        double relief() {
            return before - after;
        }

        boolean keeps(Benefit promise) {
            return node.equals(promise.node) && relief() >= KEPT * promise.relief();
        }
    }

    /** A key that takes so many shares of its overloaded node, and has no partition to itself. */
    private record Whale(Interval key, double rate, String node, double shares) {}

    /** What one look has to go by. */
    private record View(Charge charge, List<Workload> all, List<Member> nodes) {
        List<Levels> levels() {
            Map<String, Double> rates = Workload.byNode(all);
            return Group.of(charge.workload().scheme()).stream()
                    .map(group -> Levels.of(group, nodes, rates))
                    .toList();
        }

        Levels levelsAt(Position key) {
            return Levels.of(Group.at(key, charge.workload().scheme()), nodes, Workload.byNode(all));
        }
    }

    private @Nullable Proposal proposal;
    private Instant restUntil = Instant.MIN;
    private Map<Position, Instant> coldSince = new HashMap<>();

    List<Action> decide(Charge charge, Autopilot.Look look) {
        List<Member> nodes = look.nodes();
        Instant now = look.time();
        View view = new View(charge, look.workloads(), nodes);
        List<Action> releases = releases(charge, now);
        if (!releases.isEmpty() || charge.workload().isOutsideZones(nodes)) {
            return releases;
        }
        Proposal standing = proposal;
        proposal = null;
        if (standing != null
                && standing.from().equals(charge.placement())
                && standing.nodes().equals(nodes)) {
            boolean young = now.isBefore(standing.made().plus(Charge.WINDOW));
            Optional<Benefit> benefit = benefits(standing.wanted(), view).stream()
                    .filter(each -> each.keeps(standing.promise()))
                    .findFirst();
            if (young || (benefit.isPresent() && now.isBefore(standing.made().plus(standing.trial())))) {
                proposal = standing;
                return List.of();
            } else if (benefit.isPresent()) {
                return carryOut(standing.wanted(), benefit.get(), view);
            }
        }
        if (now.isBefore(restUntil)
                || view.levels().stream().allMatch(each -> each.overloaded().isEmpty())) {
            return List.of();
        }
        restUntil = now.plus(Charge.WINDOW);
        proposal = propose(view, look.sizes(), now);
        return proposal == null || standing != null ? advice(view) : List.of();
    }

    private static @Nullable Proposal propose(View view, Function<String, Sizes> sizes, Instant now) {
        Charge charge = view.charge();
        Set<Position> loners = new HashSet<>(charge.pins());
        whales(view).forEach(whale -> loners.add(whale.key().lower()));
        LoadBalancer.Leeway leeway = new LoadBalancer.Leeway(fixed(view), loners);
        Placement wanted = LoadBalancer.balance(charge.workload(), view.all(), sizes, view.nodes(), leeway);
        Optional<Benefit> promise = benefits(wanted, view).stream().max(comparingDouble(Benefit::relief));
        if (promise.isEmpty()) {
            return null;
        }
        long bytes = Transfer.between(charge.placement(), wanted, sizes.apply(charge.name())).stream()
                .mapToLong(Transfer::bytes)
                .sum();
        long seconds = bytes / requireNonNullElse(charge.settings().maxRate(), FULL_SPEED);
        Duration trial = Duration.ofSeconds(Math.min(seconds, LONGEST_TRIAL.toSeconds()));
        return new Proposal(charge.placement(), view.nodes(), wanted, promise.get(), now, trial);
    }

    /** A node of weight 0 is being drained or set aside, which is an administrator's business. */
    private static Intervals fixed(View view) {
        Charge charge = view.charge();
        return view.nodes().stream()
                .filter(node -> node.weight() == 0)
                .map(node -> charge.placement().ownedBy(node.name()))
                .reduce(charge.held().plus(charge.moved()), Intervals::plus);
    }

    /** Of the overloaded nodes that are relieved without any other coming near to where they were. */
    private static List<Benefit> benefits(Placement wanted, View view) {
        Charge charge = view.charge();
        Intervals fixed = fixed(view);
        if (Transfer.between(charge.placement(), wanted, Sizes.NONE).stream()
                .anyMatch(transfer -> fixed.touches(transfer.interval()))) {
            return List.of();
        }
        Map<String, Double> rates = Workload.byNode(view.all().stream()
                .map(each -> each.keyspace().equals(charge.name()) ? each.placed(wanted) : each)
                .toList());
        List<Benefit> benefits = new ArrayList<>();
        for (Levels before : view.levels()) {
            Levels after = new Levels(before.takers(), rates);
            double highestGainer = before.takers().stream()
                    .filter(node -> after.rate(node) > before.rate(node))
                    .mapToDouble(after::level)
                    .max()
                    .orElse(0);
            before.overloaded().stream()
                    .map(node -> new Benefit(node, before.level(node), Math.max(after.level(node), highestGainer)))
                    .filter(each -> each.relief() >= LEAST_RELIEF)
                    .forEach(benefits::add);
        }
        return benefits;
    }

    private static List<Action> carryOut(Placement wanted, Benefit benefit, View view) {
        List<Action> actions = new ArrayList<>();
        for (Whale whale : whales(view)) {
            actions.add(new Action.Isolate(
                    whale.key(),
                    wanted.ownerOf(whale.key().lower()),
                    "it had %s, which is %s the share of node %s"
                            .formatted(Words.rate(whale.rate()), Words.times(whale.shares()), whale.node())));
        }
        actions.add(new Action.Move(
                wanted,
                "node %s had %s its share of the requests, and none of those concerned should now pass %s"
                        .formatted(
                                benefit.node().name(), Words.times(benefit.before()), Words.times(benefit.after()))));
        return actions;
    }

    private static List<Whale> whales(View view) {
        Charge charge = view.charge();
        List<Whale> whales = new ArrayList<>();
        for (HotKey key : charge.hotKeys()) {
            Partition holder = charge.placement().partitionOf(key.position());
            Interval alone =
                    requireNonNull(charge.workload().alone(key.position()).overlap(holder.interval()));
            if (!key.rising() && !holder.pinned() && !charge.held().touches(alone)) {
                Levels levels = view.levelsAt(key.position());
                levels.overloaded().stream()
                        .filter(node -> node.name().equals(holder.node()) && key.rate() >= WHALE * levels.share(node))
                        .forEach(node ->
                                whales.add(new Whale(alone, key.rate(), node.name(), key.rate() / levels.share(node))));
            }
        }
        return whales;
    }

    /** On the keys that would overload any node by themselves. */
    private static List<Action> advice(View view) {
        List<Action> advice = new ArrayList<>();
        for (HotKey key : view.charge().hotKeys()) {
            Levels levels = view.levelsAt(key.position());
            if (levels.takers().stream().allMatch(node -> levels.wouldOverload(key.rate(), node))) {
                advice.add(Action.Advise.on(key));
            }
        }
        return advice;
    }

    private List<Action> releases(Charge charge, Instant now) {
        Map<Position, Instant> next = new HashMap<>();
        List<Action> releases = new ArrayList<>();
        for (Position pin : charge.pins()) {
            if (charge.hotKeys().stream().noneMatch(key -> key.position().equals(pin))) {
                Instant since = coldSince.getOrDefault(pin, now);
                next.put(pin, since);
                if (!now.isBefore(since.plus(Charge.CALM))) {
                    releases.add(new Action.Release(
                            charge.placement().partitionOf(pin).interval(),
                            "it has not been hot for %d minutes".formatted(Charge.CALM.toMinutes())));
                }
            }
        }
        coldSince = next;
        return releases;
    }
}
