package dev.cleave.balance;

import static java.util.Comparator.comparingDouble;
import static java.util.Objects.requireNonNull;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Decides where the partitions of one keyspace should lie. Each {@link Group} needs a node with a weight above 0. */
public final class Rebalancer {
    private final Group group;
    private final Sizes sizes;
    private final @Nullable String drained;
    /** Of the nodes that may own a part of the group. */
    private final Map<String, Double> weights;

    private Rebalancer(Group group, Sizes sizes, List<Member> nodes, @Nullable String drained) {
        this.group = group;
        this.sizes = sizes;
        this.drained = drained;
        this.weights = group.weightsOf(nodes);
        weights.keySet().removeIf(node -> node.equals(drained));
    }

    /** Gives each node its share. */
    public static Placement balance(Scheme scheme, Placement now, Sizes sizes, List<Member> nodes) {
        return plan(scheme, now, sizes, nodes, null);
    }

    /** Empties a node, even of its pinned partitions, and takes nothing from any other. */
    public static Placement drain(Scheme scheme, Placement now, Sizes sizes, List<Member> nodes, String drained) {
        return plan(scheme, now, sizes, nodes, drained);
    }

    /** The least that holds a key and moves by itself: its slot, its arc or its range, within its partition. */
    public static Interval unitOf(Position key, Scheme scheme, Placement now, List<Member> nodes) {
        Group group = Group.at(key, scheme);
        Interval unit = group.scheme() instanceof Scheme.Ring ring
                ? new Ring(ring.vnodes(), group.weightsOf(nodes)).arcOf(key)
                : group.scheme() instanceof Scheme.Hash ? new HashSlots(group).slotOf(key) : group.interval();
        return requireNonNull(unit.overlap(now.partitionOf(key).interval()));
    }

    private static Placement plan(
            Scheme scheme, Placement now, Sizes sizes, List<Member> nodes, @Nullable String drained) {
        List<Partition> planned = new ArrayList<>();
        for (Group group : Group.of(scheme)) {
            List<Partition> partitions = group.partitionsOf(now);
            planned.addAll(
                    group.isConcerned(now, drained)
                            ? new Rebalancer(group, sizes, nodes, drained).place(partitions)
                            : partitions);
        }
        return new Placement(planned);
    }

    private List<Partition> place(List<Partition> partitions) {
        if (weights.values().stream().noneMatch(weight -> weight > 0)) {
            throw new IllegalArgumentException("no node with a weight above 0 can take " + group.interval());
        }
        List<Piece> pieces = withPinsRehoused(partitions.stream()
                .map(each -> new Piece(
                        each,
                        sizes.bytesIn(each.interval()),
                        each.pinned() || (drained != null && !each.node().equals(drained))))
                .toList());
        if (group.scheme() instanceof Scheme.Ring ring) {
            return Ring.balance(ring.vnodes(), pieces, weights);
        }
        List<Piece> placed = group.scheme() instanceof Scheme.Range range
                ? new Ranges(group, range.salt(), sizes, weights).balance(pieces)
                : new HashSlots(group).balance(pieces, sizes, weights);
        return placed.stream().map(Piece::partition).toList();
    }

    /**
     * A pinned partition leaves its node only if that is drained or outside the zone. It goes where the fewest others
     * are pinned, and then where there is the most room.
     */
    private List<Piece> withPinsRehoused(List<Piece> pieces) {
        Map<String, Long> pins = new HashMap<>();
        Map<String, Long> loads = new HashMap<>();
        for (Piece piece : pieces) {
            pins.merge(piece.node(), piece.partition().pinned() ? 1L : 0, Long::sum);
            loads.merge(piece.node(), piece.load(), Long::sum);
        }
        List<Map.Entry<String, Double>> hosts =
                weights.entrySet().stream().filter(node -> node.getValue() > 0).toList();
        List<Piece> housed = new ArrayList<>();
        for (Piece piece : pieces) {
            if (!piece.partition().pinned() || weights.containsKey(piece.node())) {
                housed.add(piece);
                continue;
            }
            String host = Collections.min(
                            hosts,
                            comparingDouble((Map.Entry<String, Double> node) ->
                                            (pins.getOrDefault(node.getKey(), 0L) + 1) / node.getValue())
                                    .thenComparingDouble(
                                            node -> loads.getOrDefault(node.getKey(), 0L) / node.getValue()))
                    .getKey();
            pins.merge(host, 1L, Long::sum);
            loads.merge(host, piece.load(), Long::sum);
            housed.add(piece.on(host));
        }
        return housed;
    }
}
