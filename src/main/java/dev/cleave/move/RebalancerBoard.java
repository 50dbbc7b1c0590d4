package dev.cleave.move;

import static java.util.Objects.requireNonNull;

import dev.cleave.partition.Placement;
import dev.cleave.partition.Sizes;
import dev.cleave.partition.Slots;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The rebalancer's working copy of a placement: a row of pieces, each a slot or a part of one, with load and owner. */
final class RebalancerBoard {
    /** Every slot counts as this many bytes more, for the rows to come. It decides while a keyspace is nearly empty. */
    private static final long BYTES_TO_COME = 16;

    private static final int CAPPING_ROUNDS = 200;

    static final class Node {
        final String name;
        final double share;
        long load;

        private Node(String name, double share) {
            this.name = name;
            this.share = share;
        }

        double surplus() {
            return load - share;
        }

        double fullness() {
            return load == 0 ? 0 : load / share;
        }
    }

    /** The pieces from {@code start} up to, and without, {@code end}. They have one owner. */
    record Stretch(int start, int end, long load) {}

    private final List<Placement.Run> pieces;
    private final Map<String, Node> nodes = new LinkedHashMap<>();
    private final Node[] owners;
    private final long[] loadBefore;

    RebalancerBoard(Placement placement, Sizes sizes, Map<String, Double> weights) {
        double totalWeight = weights.values().stream().reduce(0.0, Double::sum);
        if (totalWeight <= 0 || !weights.keySet().containsAll(placement.owners())) {
            throw new IllegalArgumentException("every owner needs a weight, and some node one above zero: " + weights);
        }
        pieces = cutAtSlots(placement);
        long[] loads = pieces.stream()
                .mapToLong(piece -> sizes.between(piece.first(), piece.last()) + BYTES_TO_COME)
                .toArray();
        capAtLargestShare(loads, Collections.max(weights.values()) / totalWeight);

        long total = Arrays.stream(loads).sum();
        weights.forEach((name, weight) -> nodes.put(name, new Node(name, total * (weight / totalWeight))));
        owners = new Node[loads.length];
        loadBefore = new long[loads.length + 1];
        for (int i = 0; i < loads.length; i++) {
            owners[i] = requireNonNull(nodes.get(pieces.get(i).node()));
            owners[i].load += loads[i];
            loadBefore[i + 1] = loadBefore[i] + loads[i];
        }
    }

    Collection<Node> nodes() {
        return nodes.values();
    }

    /** For each piece of the node, the stretches that start there and come closest to a load from below and above. */
    List<Stretch> stretchesNear(Node node, double load) {
        List<Stretch> stretches = new ArrayList<>();
        int end = 0;
        for (int start = 0; start < owners.length; start++) {
            if (owns(node, start)) {
                end = Math.max(end, start + 1);
                while (owns(node, end) && loadBefore[end + 1] - loadBefore[start] <= load) {
                    end++;
                }
                stretches.add(stretch(start, end));
                if (owns(node, end)) {
                    stretches.add(stretch(start, end + 1));
                }
            }
        }
        return stretches;
    }

    /** From -2, for a run between two of the receiver's, to 2, for the middle of a run. */
    int runsAdded(Stretch stretch, Node receiver) {
        Node giver = owners[stretch.start()];
        return bordersAdded(stretch.start() - 1, giver, receiver) + bordersAdded(stretch.end(), giver, receiver);
    }

    void give(Stretch stretch, Node receiver) {
        owners[stretch.start()].load -= stretch.load();
        receiver.load += stretch.load();
        Arrays.fill(owners, stretch.start(), stretch.end(), receiver);
    }

    Placement placement() {
        List<Placement.Run> runs = new ArrayList<>();
        for (int i = 0; i < owners.length; i++) {
            runs.add(new Placement.Run(pieces.get(i).first(), pieces.get(i).last(), owners[i].name));
        }
        return Placement.ofRuns(runs);
    }

    private int bordersAdded(int neighbour, Node giver, Node receiver) {
        return owns(giver, neighbour) ? 1 : owns(receiver, neighbour) ? -1 : 0;
    }

    private boolean owns(Node node, int piece) {
        return piece >= 0 && piece < owners.length && owners[piece].equals(node);
    }

    private Stretch stretch(int start, int end) {
        return new Stretch(start, end, loadBefore[end] - loadBefore[start]);
    }

    private static List<Placement.Run> cutAtSlots(Placement placement) {
        List<Placement.Run> pieces = new ArrayList<>();
        for (Placement.Run run : placement.runs()) {
            for (int slot = Slots.of(run.first()); slot <= Slots.of(run.last()); slot++) {
                long first = Math.max(run.first(), Slots.firstToken(slot));
                pieces.add(new Placement.Run(first, Math.min(run.last(), Slots.lastToken(slot)), run.node()));
            }
        }
        return pieces;
    }

    /** A slot that no node has room for counts as filling one, so that the others share the rest by their weights. */
    private static void capAtLargestShare(long[] loads, double largestPart) {
        for (int round = 0; round < CAPPING_ROUNDS; round++) {
            long cap = Math.max(BYTES_TO_COME, (long) (Arrays.stream(loads).sum() * largestPart));
            if (Arrays.stream(loads).allMatch(load -> load <= cap)) {
                return;
            }
            Arrays.setAll(loads, i -> Math.min(loads[i], cap));
        }
    }
}
