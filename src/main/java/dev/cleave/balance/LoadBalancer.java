package dev.cleave.balance;

import static java.util.Comparator.comparingDouble;
import static java.util.Objects.requireNonNull;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;

/**
 * Decides where the partitions of one keyspace should lie, so that the nodes' requests follow their weights. The requests
 * to other keyspaces count too, so two that make up for each other stay as they are.
 */
public final class LoadBalancer {
    /**
     * What may move, where that differs from all but the pinned partitions.
     *
     * @param held the positions that stay where they are
     * @param loners keys that move by themselves, even if they are pinned or share a slot
     */
    public record Leeway(Intervals held, Set<Position> loners) {
        public static final Leeway USUAL = new Leeway(Intervals.NONE, Set.of());
    }

    private final Workload workload;
    private final Group group;
    private final Leeway leeway;

    private LoadBalancer(Workload workload, Group group, Leeway leeway) {
        this.workload = workload;
        this.group = group;
        this.leeway = leeway;
    }

    /**
     * The placement of each keyspace. The most skewed gives way first, so that an even one need not make up for it. A list
     * that lies outside its zones is first spread by size.
     */
    public static Map<String, Placement> balanceAll(
            List<Workload> workloads, Function<String, Sizes> sizes, List<Member> nodes) {
        List<Workload> planned = new ArrayList<>(workloads);
        planned.replaceAll(each -> each.isOutsideZones(nodes)
                ? each.placed(Rebalancer.balance(each.scheme(), each.placement(), sizes.apply(each.keyspace()), nodes))
                : each);
        planned.sort(comparingDouble(each -> -each.skew(nodes)));
        Map<String, Placement> placements = new HashMap<>();
        for (int i = 0; i < planned.size(); i++) {
            Workload next = planned.get(i);
            Placement wanted = balance(next, planned, sizes, nodes, Leeway.USUAL);
            planned.set(i, next.placed(wanted));
            placements.put(next.keyspace(), wanted);
        }
        return placements;
    }

    /**
     * The placement of one of the keyspaces, while the others keep theirs.
     *
     * @param sizes is asked only if something will move
     */
    public static Placement balance(
            Workload workload, List<Workload> all, Function<String, Sizes> sizes, List<Member> nodes, Leeway leeway) {
        Map<String, Double> others = Workload.byNode(all.stream()
                .filter(each -> !each.keyspace().equals(workload.keyspace()))
                .toList());
        workload.demand().keyless().forEach((node, rate) -> others.merge(node, rate, Double::sum));

        List<Partition> planned = new ArrayList<>();
        for (Group group : Group.of(workload.scheme())) {
            List<Piece> pieces = new LoadBalancer(workload, group, leeway).pieces();
            Map<String, Double> weights = group.weightsOf(nodes);
            boolean helps = weights.values().stream().anyMatch(weight -> weight > 0)
                    && !Relief.plan(pieces, others, weights, Sizes.NONE).equals(pieces);
            (helps ? Relief.plan(pieces, others, weights, sizes.apply(workload.keyspace())) : pieces)
                    .forEach(piece -> planned.add(piece.partition()));
        }
        return new Placement(planned);
    }

    private List<Piece> pieces() {
        double busy = Relief.BUSY * workload.demand().unitsIn(group.interval());
        List<Piece> pieces = new ArrayList<>();
        for (Partition partition : group.partitionsOf(workload.placement())) {
            List<Position> bounds = partition.pinned() ? List.of() : boundsIn(partition.interval(), busy);
            for (Piece piece : new Piece(partition, 0, false).cutAt(bounds, workload.demand()::unitsIn)) {
                pieces.add(mayMove(piece) ? piece : piece.asFixed());
            }
        }
        return pieces;
    }

    /** A piece starts at each sampled key but the first, and a busy key is a piece. Hashed keys go by slots. */
    private List<Position> boundsIn(Interval partition, double busy) {
        TreeSet<Position> bounds = new TreeSet<>();
        List<Position> keys = workload.demand().keysIn(partition);
        for (Position key : keys) {
            Interval alone = group.alone(key, workload.demand().stemOf(key));
            boolean loner = leeway.loners().contains(key);
            Interval unit = requireNonNull(partition.overlap(
                    loner || group.scheme() instanceof Scheme.Range ? alone : new HashSlots(group).slotOf(key)));
            boolean apart = loner || workload.demand().unitsIn(unit) >= busy;
            if (apart || !key.equals(keys.get(0))) {
                bounds.add(unit.lower());
            }
            if (apart && unit.upper() != null) {
                bounds.add(unit.upper());
            }
        }
        return bounds.stream()
                .filter(bound -> partition.contains(bound) && !bound.equals(partition.lower()))
                .toList();
    }

    private boolean mayMove(Piece piece) {
        return (!piece.partition().pinned()
                        || leeway.loners().contains(piece.interval().lower()))
                && !leeway.held().touches(piece.interval());
    }
}
