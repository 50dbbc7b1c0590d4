package dev.cleave.balance;

import static java.util.Objects.requireNonNull;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A part of a keyspace that is balanced by itself: one group of a list, or all of any other.
 *
 * @param zone null if any node will do
 * @param prefix what the positions of its keys start with
 * @param scheme what places its keys after that
 */
public record Group(Interval interval, @Nullable String zone, Position prefix, Scheme scheme) {
    /** They are in order, and cover all positions. */
    public static List<Group> of(Scheme scheme) {
        if (!(scheme instanceof Scheme.Listed list)) {
            return List.of(new Group(Interval.ALL, null, Position.START, scheme));
        }
        int count = list.zones().size();
        return IntStream.range(0, count)
                .mapToObj(i -> new Group(
                        new Interval(
                                i == 0 ? Position.START : Position.ofIndex(i),
                                i == count - 1 ? null : Position.ofIndex(i + 1)),
                        list.zones().get(i),
                        Position.ofIndex(i),
                        list.inside()))
                .toList();
    }

    public static Group at(Position position, Scheme scheme) {
        return of(scheme).get(scheme instanceof Scheme.Listed ? position.index() : 0);
    }

    /** The same place in each bucket of a range's position. Without a salt there is one. */
    public static List<Position> inEachBucket(Position position, Scheme scheme) {
        Group group = at(position, scheme);
        if (!(group.scheme instanceof Scheme.Range range) || range.salt() == 1) {
            return List.of(position);
        }
        return IntStream.range(0, range.salt())
                .mapToObj(bucket -> group.prefix
                        .then(Position.ofIndex(bucket))
                        .then(group.inside(position).rest()))
                .toList();
    }

    /** A rebalance, for which the node is null, concerns every group, and a drain those that its node has a part of. */
    public boolean isConcerned(Placement placement, @Nullable String drained) {
        return drained == null
                || placement.overlapping(interval).stream()
                        .anyMatch(each -> each.node().equals(drained));
    }

    /**
     * The interval of one of its keys. NULL sorts last, so a key that ends in it reaches exactly to the next value, bucket
     * or group.
     *
     * @param stem the key's position without the NULLs at its end
     */
    public Interval alone(Position key, Position stem) {
        Position end = stem.equals(prefix) ? interval.upper() : stem.next();
        return requireNonNull(new Interval(key, end).overlap(interval));
    }

    public boolean admits(Member node) {
        return zone == null || zone.equals(node.zone());
    }

    /** Of the nodes that it admits. The caller may change the map. */
    Map<String, Double> weightsOf(List<Member> nodes) {
        Map<String, Double> weights = new LinkedHashMap<>();
        nodes.stream().filter(this::admits).forEach(node -> weights.put(node.name(), node.weight()));
        return weights;
    }

    List<Partition> partitionsOf(Placement placement) {
        return placement.overlapping(interval).stream()
                .map(each -> each.within(requireNonNull(each.interval().overlap(interval))))
                .toList();
    }

    /** One of its positions, without the prefix. */
    Position inside(Position position) {
        return zone == null ? position : position.rest();
    }
}
