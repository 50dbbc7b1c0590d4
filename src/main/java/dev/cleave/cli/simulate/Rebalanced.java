package dev.cleave.cli.simulate;

import static java.util.Objects.requireNonNull;

import dev.cleave.balance.Member;
import dev.cleave.balance.Rebalancer;
import dev.cleave.model.Cluster;
import dev.cleave.partition.Interval;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Partition;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A keyspace that starts on home, is rebalanced over the nodes, and is rebalanced again when they have changed. */
record Rebalanced(String name, Scheme scheme) implements Layout {
    /** The rebalancer weighs bytes, and here all rows are equal. */
    private static final long ROW_BYTES = 1000;

    @Override
    public Owners change(Keys keys, int nodes, int to) {
        PartitionFunction function = new PartitionFunction(List.of(keys.type()), scheme);
        List<Position> positions =
                keys.values().stream().map(key -> positionOf(key, function)).toList();
        Sizes sizes = scheme instanceof Scheme.Ring ? Sizes.NONE : sizesOf(positions.subList(0, keys.stored()));
        Placement before = Rebalancer.balance(scheme, declared(), sizes, members(nodes, nodes));
        Placement after = Rebalancer.balance(scheme, before, sizes, members(Math.max(nodes, to), to));
        return new Owners(owners(positions, before), owners(positions, after));
    }

    /** As {@code create_keyspace} leaves it: on home, with a partition for each bucket of a salt. */
    private Placement declared() {
        int buckets = scheme instanceof Scheme.Range range ? range.salt() : 1;
        return new Placement(IntStream.range(0, buckets)
                .mapToObj(bucket -> new Interval(
                        bucket == 0 ? Position.START : Position.ofIndex(bucket),
                        bucket == buckets - 1 ? null : Position.ofIndex(bucket + 1)))
                .map(bucket -> new Partition(bucket, Cluster.HOME, true, false))
                .toList());
    }

    private static Position positionOf(KeyValue key, PartitionFunction function) {
        return requireNonNull(function.positionOf(List.of(key)));
    }

    private static Sizes sizesOf(List<Position> rows) {
        Map<Position, Long> bytes = new HashMap<>();
        rows.forEach(position -> bytes.merge(position, ROW_BYTES, Long::sum));
        return new Sizes(bytes);
    }

    /** The nodes that leave have the weight 0. */
    private static List<Member> members(int count, int staying) {
        return IntStream.range(0, count)
                .mapToObj(node -> new Member(nameOf(node), node < staying ? 1 : 0))
                .toList();
    }

    private static int[] owners(List<Position> rows, Placement placement) {
        return rows.stream().mapToInt(row -> numberOf(placement.ownerOf(row))).toArray();
    }

    /** As in {@code cleave dev}. A ring's points depend on the names. */
    private static String nameOf(int node) {
        return node == 0 ? Cluster.HOME : "n" + (node + 1);
    }

    private static int numberOf(String name) {
        return name.equals(Cluster.HOME) ? 0 : Integer.parseInt(name, 1, name.length(), 10) - 1;
    }
}
