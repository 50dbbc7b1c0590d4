package dev.cleave.balance;

import dev.cleave.balance.Shares.Node;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Balances the scheme {@code range}: by whole partitions if that comes near enough, and else by cutting them at sampled
 * keys. Under a salt the end of each partition, where rising keys arrive, stays apart from those of its siblings.
 */
final class Ranges {
    /** A node that whole partitions leave further than this from its share is a reason to split them. */
    private static final double MOST_DEVIATION = 0.2;

    /** Less than a page for each node is not. */
    private static final long LEAST_BYTES_A_NODE = 8192;

    private final Group group;
    private final boolean salted;
    private final Sizes sizes;
    private final Map<String, Double> weights;

    Ranges(Group group, int salt, Sizes sizes, Map<String, Double> weights) {
        this.group = group;
        this.salted = salt > 1;
        this.sizes = sizes;
        this.weights = weights;
    }

    List<Piece> balance(List<Piece> partitions) {
        WholeRanges ranges = new WholeRanges(withKeysCapped(partitions), weights, this::endOf);
        ranges.spreadByCount();
        List<Piece> spread = ranges.pieces();
        ranges.balanceBySize();
        ranges.spreadByCount();
        List<Piece> whole = ranges.pieces();

        Shares unsplit = new Shares(whole, weights);
        List<Node> far = unsplit.nodes().stream()
                .filter(node -> Math.abs(node.deviation()) > MOST_DEVIATION)
                .toList();
        if (far.isEmpty() || sizes.bytesIn(group.interval()) < LEAST_BYTES_A_NODE * weights.size()) {
            return whole;
        }
        List<Piece> split = Runs.balance(keysOf(spread, ranges.whichHaveSiblings()), weights);
        Map<String, Long> gains = gainsOf(split, whole);
        boolean helps = far.stream()
                .anyMatch(node ->
                        Math.abs(node.surplus() + gains.getOrDefault(node.name, 0L)) < Math.abs(node.surplus()) / 2);
        return helps ? split : whole;
    }

    /** What siblings, the partitions of one range in the buckets of a salt, have in common. */
    private Position endOf(Piece piece) {
        Position upper = piece.interval().upper();
        if (upper == null || upper.equals(group.interval().upper())) {
            return Position.START;
        }
        return salted ? group.inside(upper).rest() : upper;
    }

    private List<Piece> withKeysCapped(List<Piece> partitions) {
        List<Piece> keys = keysOf(partitions, new boolean[partitions.size()]);
        List<Piece> capped = new ArrayList<>();
        int next = 0;
        for (Piece partition : partitions) {
            long load = 0;
            while (next < keys.size()
                    && partition.interval().contains(keys.get(next).interval().lower())) {
                load += keys.get(next++).load();
            }
            capped.add(partition.weighing(load));
        }
        return capped;
    }

    /** A piece for each sampled key. Empty partitions are fixed, and so is the last key of those that are named. */
    private List<Piece> keysOf(List<Piece> partitions, boolean[] endStays) {
        List<Piece> keys = new ArrayList<>();
        for (int i = 0; i < partitions.size(); i++) {
            List<Position> sampled = sizes.keysIn(partitions.get(i).interval());
            keys.addAll(partitions.get(i).cutAt(sampled.stream().skip(1).toList(), sizes::bytesIn));
            if (endStays[i] || sampled.isEmpty()) {
                keys.set(keys.size() - 1, keys.get(keys.size() - 1).asFixed());
            }
        }
        return Shares.capped(keys, weights);
    }

    /** How much more each node holds in the first than in the second. */
    private static Map<String, Long> gainsOf(List<Piece> first, List<Piece> second) {
        Map<String, Long> gains = new HashMap<>();
        first.forEach(piece -> gains.merge(piece.node(), piece.load(), Long::sum));
        second.forEach(piece -> gains.merge(piece.node(), -piece.load(), Long::sum));
        return gains;
    }
}
