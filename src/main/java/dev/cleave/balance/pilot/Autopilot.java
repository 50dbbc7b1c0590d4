package dev.cleave.balance.pilot;

import static java.util.Comparator.comparingDouble;
import static java.util.Objects.requireNonNullElse;

import dev.cleave.balance.Member;
import dev.cleave.balance.Workload;
import dev.cleave.partition.Sizes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Decides for all keyspaces. Each is split or merged or steered, and rows move in at most one. */
public final class Autopilot {
    /**
     * The cluster while no rows are moving.
     *
     * @param workloads of all keyspaces, also those that are no charges
     * @param rangeSizes those that are up to date. No other keyspace is split for its size, or merged
     * @param sizes measures a keyspace, which is dear
     */
    public record Look(
            Instant time,
            List<Member> nodes,
            List<Workload> workloads,
            List<Charge> charges,
            Map<String, Sizes> rangeSizes,
            Function<String, Sizes> sizes) {}

    /** DDL waits while bounds are made or removed, so a look stops once it has this many, counting all buckets. */
    static final int BOUNDS_AT_ONCE = 64;

    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMinutes(1);

    private static final class Memory {
        final Splitter splitter = new Splitter();
        final Merger merger = new Merger();
        final Steering steering = new Steering();
        Instant pausedUntil = Instant.MIN;
    }

    private final Map<String, Memory> memories = new HashMap<>();

    /** For each charge, the actions that are to take effect together. */
    public Map<Charge, List<Action>> decide(Look look) {
        memories.keySet().retainAll(look.charges().stream().map(Charge::name).toList());
        Map<Charge, List<Action>> decided = new LinkedHashMap<>();
        for (Charge charge : look.charges().stream()
                .sorted(comparingDouble(each -> -each.workload().skew(look.nodes())))
                .toList()) {
            List<Action> actions = decide(charge, look);
            if (!actions.isEmpty()) {
                decided.put(charge, actions);
            }
            if (actions.stream().anyMatch(Action.Move.class::isInstance)) {
                break;
            }
        }
        return decided;
    }

    /** The keyspace is left alone for a while. What has come due by then goes first, so a refused move blocks nothing. */
    public void failed(Charge charge, Instant time) {
        memoryOf(charge).pausedUntil = time.plus(PAUSE_AFTER_FAILURE);
    }

    private Memory memoryOf(Charge charge) {
        return memories.computeIfAbsent(charge.name(), name -> new Memory());
    }

    private List<Action> decide(Charge charge, Look look) {
        Memory memory = memoryOf(charge);
        if (look.time().isBefore(memory.pausedUntil)) {
            return List.of();
        }
        Sizes sizes = look.rangeSizes().get(charge.name());
        List<Action> actions = new ArrayList<>();
        if (charge.settings().autopilot()) {
            actions.addAll(memory.steering.decide(charge, look));
        }
        if (changesNothing(actions)) {
            actions.addAll(memory.splitter.decide(charge, requireNonNullElse(sizes, Sizes.NONE), look.time()));
        }
        if (changesNothing(actions) && sizes != null) {
            actions.addAll(memory.merger.decide(charge, sizes, look));
        }
        return actions;
    }

    private static boolean changesNothing(List<Action> actions) {
        return actions.stream().allMatch(Action.Advise.class::isInstance);
    }
}
