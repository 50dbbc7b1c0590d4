package dev.cleave.balance;

import static java.util.Comparator.comparingDouble;
import static java.util.Comparator.comparingLong;

import dev.cleave.balance.Shares.Node;
import dev.cleave.partition.Position;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Moves the partitions of a range keyspace without cutting any: siblings and empty ones by count, the others by size. */
final class WholeRanges {
    private interface Worth {
        boolean moving(long load, Node giver, Node receiver);
    }

    private final List<Piece> pieces;
    private final Shares shares;
    private final List<Node> takers;
    private final Tally empty;
    /** The numbers of the pieces of each range. Without a salt a range has one. */
    private final List<List<Integer>> ranges;
    /** For each piece, that of its range. */
    private final Tally[] siblings;

    WholeRanges(List<Piece> partitions, Map<String, Double> weights, Function<Piece, Position> rangeOf) {
        pieces = new ArrayList<>(partitions);
        shares = new Shares(partitions, weights);
        takers = Shares.besidePins(partitions, weights).nodes().stream()
                .filter(node -> node.share > 0)
                .map(node -> shares.node(node.name))
                .toList();
        empty = new Tally(takers);
        siblings = new Tally[pieces.size()];
        Map<Position, List<Integer>> numbers = new LinkedHashMap<>();
        for (int i = 0; i < pieces.size(); i++) {
            numbers.computeIfAbsent(rangeOf.apply(pieces.get(i)), range -> new ArrayList<>())
                    .add(i);
            empty.add(ownerOf(i), pieces.get(i).load() == 0 ? 1 : 0);
        }
        ranges = List.copyOf(numbers.values());
        for (List<Integer> range : ranges) {
            Tally tally = new Tally(takers);
            for (int i : range) {
                siblings[i] = tally;
                tally.add(ownerOf(i), 1);
            }
        }
    }

    List<Piece> pieces() {
        return List.copyOf(pieces);
    }

    boolean[] whichHaveSiblings() {
        boolean[] have = new boolean[pieces.size()];
        ranges.forEach(range -> range.forEach(i -> have[i] = range.size() > 1));
        return have;
    }

    /** Parts the siblings of each range, and then evens out the empty partitions as far as that allows. */
    void spreadByCount() {
        ranges.stream().filter(range -> range.size() > 1).forEach(this::part);
        boolean progress = true;
        while (progress) {
            progress = false;
            for (int i = 0; i < pieces.size(); i++) {
                progress |= pieces.get(i).load() == 0 && !pieces.get(i).fixed() && passOnEmpty(i);
            }
        }
    }

    /** First what fits both a surplus and a gap, so that little moves, and then whatever brings two nodes closer. */
    void balanceBySize() {
        List<Integer> largestFirst = IntStream.range(0, pieces.size())
                .filter(i -> pieces.get(i).load() > 0 && !pieces.get(i).fixed())
                .boxed()
                .sorted(comparingLong(i -> -pieces.get(i).load()))
                .toList();
        boolean progress = true;
        while (progress && !shares.areMet()) {
            progress = handOver(largestFirst, WholeRanges::fits) || handOver(largestFirst, WholeRanges::evens);
        }
    }

    private static boolean fits(long load, Node giver, Node receiver) {
        return load <= giver.surplus() && load <= -receiver.surplus();
    }

    private static boolean evens(long load, Node giver, Node receiver) {
        return !(giver.isTolerable() && receiver.isTolerable())
                && (receiver.load + load) / receiver.share < giver.fullness() * (1 - 1e-9);
    }

    private boolean handOver(List<Integer> candidates, Worth worth) {
        boolean any = false;
        for (int i : candidates) {
            long load = pieces.get(i).load();
            Node giver = ownerOf(i);
            Node receiver = takers.stream()
                    .filter(node -> worth.moving(load, giver, node) && siblings[i].allows(giver, node))
                    .min(comparingDouble((Node node) -> (node.load + load) / node.share)
                            .thenComparingInt(empty::of))
                    .orElse(null);
            if (receiver != null) {
                give(i, receiver);
                any = true;
            }
        }
        return any;
    }

    private void part(List<Integer> range) {
        Tally tally = siblings[range.get(0)];
        List<Integer> free = range.stream().filter(i -> !pieces.get(i).fixed()).toList();
        Comparator<Node> leastUsed = comparingDouble(Node::level);
        Comparator<Node> fewestEmpty = comparingDouble(node -> empty.of(node) / node.weight);
        while (!free.isEmpty()) {
            int i = Collections.max(
                    free,
                    comparingDouble((Integer each) -> tally.crowding(ownerOf(each)))
                            .thenComparingLong(each -> -pieces.get(each).load()));
            Node receiver = tally.neediest(pieces.get(i).load() == 0 ? fewestEmpty : leastUsed);
            if (!tally.improves(ownerOf(i), receiver)) {
                return;
            }
            give(i, receiver);
        }
    }

    private boolean passOnEmpty(int i) {
        Node giver = ownerOf(i);
        Node receiver = takers.stream()
                .filter(node -> (empty.improves(giver, node) || (giver.level() > 0 && isIdle(node)))
                        && siblings[i].allows(giver, node))
                .min(comparingDouble((Node node) -> empty.of(node) / node.weight)
                        .thenComparing(Node::level))
                .orElse(null);
        if (receiver != null) {
            give(i, receiver);
        }
        return receiver != null;
    }

    private boolean isIdle(Node node) {
        return node.level() == 0 && empty.of(node) == 0;
    }

    private void give(int i, Node receiver) {
        for (Tally tally : pieces.get(i).load() == 0 ? List.of(siblings[i], empty) : List.of(siblings[i])) {
            tally.add(ownerOf(i), -1);
            tally.add(receiver, 1);
        }
        pieces.set(i, shares.give(pieces.get(i), receiver));
    }

    private Node ownerOf(int i) {
        return shares.node(pieces.get(i).node());
    }
}
