package dev.cleave.balance;

import static java.util.Objects.requireNonNull;

import dev.cleave.partition.Interval;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Partition;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Keyspaces of integers, on paper. A list takes the key modulo the number of its groups as a first column. */
final class Samples {
    private Samples() {}

    /** Named n0, n1 and so on. */
    static List<Member> nodes(double... weights) {
        return IntStream.range(0, weights.length)
                .mapToObj(i -> new Member("n" + i, weights[i]))
                .toList();
    }

    static List<Member> equalNodes(int count) {
        return nodes(IntStream.range(0, count).mapToDouble(i -> 1).toArray());
    }

    static Position positionOf(Scheme scheme, long key) {
        if (scheme instanceof Scheme.Listed list) {
            return Position.ofIndex(Math.floorMod(key, list.zones().size())).then(positionOf(list.inside(), key));
        }
        return requireNonNull(
                new PartitionFunction(List.of(KeyType.INT8), scheme).positionOf(List.of(new KeyValue.Whole(key))));
    }

    /** The keys from 0, with 1,000 bytes each. */
    static Map<Position, Long> rows(Scheme scheme, int keys) {
        Map<Position, Long> rows = new HashMap<>();
        LongStream.range(0, keys).forEach(key -> rows.put(positionOf(scheme, key), 1000L));
        return rows;
    }

    /** A new keyspace, all on n0. */
    static Placement declared(Scheme scheme, long... bounds) {
        TreeSet<Position> cuts = new TreeSet<>(List.of(Position.START));
        for (Group group : Group.of(scheme)) {
            cuts.add(group.interval().lower());
            for (int bucket = 0; group.scheme() instanceof Scheme.Range range && bucket < range.salt(); bucket++) {
                Position prefix = range.salt() > 1 ? group.prefix().then(Position.ofIndex(bucket)) : group.prefix();
                cuts.add(bucket > 0 ? prefix : Position.START);
                LongStream.of(bounds).forEach(bound -> cuts.add(prefix.then(new KeyValue.Whole(bound).ordered())));
            }
        }
        return new Placement(cuts.stream()
                .map(cut -> new Partition(new Interval(cut, cuts.higher(cut)), "n0", true, false))
                .toList());
    }

    static Placement isolating(Position key, String node, Placement placement) {
        Interval alone = Interval.startingWith(key);
        List<Partition> partitions = new ArrayList<>(placement.with(alone, "?").partitions());
        partitions.replaceAll(
                each -> each.node().equals("?") ? new Partition(each.interval(), node, each.cut(), true) : each);
        return new Placement(partitions);
    }

    /** The part of all bytes that the node holds. */
    static double partOf(String node, Placement placement, Sizes sizes) {
        double bytes = placement.ownedBy(node).parts().stream()
                .mapToLong(sizes::bytesIn)
                .sum();
        return bytes / sizes.bytesIn(Interval.ALL);
    }

    static double partMoved(Placement from, Placement to, Sizes sizes) {
        double bytes = Transfer.between(from, to, sizes).stream()
                .mapToLong(Transfer::bytes)
                .sum();
        return bytes / sizes.bytesIn(Interval.ALL);
    }
}
