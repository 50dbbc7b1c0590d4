package dev.cleave.balance;

import dev.cleave.balance.Shares.Node;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A working copy of a row of pieces, on which stretches of neighbours change owner. */
final class Board {
    /** The pieces from {@code start} up to, and without, {@code end}. They have one owner, and none is fixed. */
    record Stretch(int start, int end, long load) {}

    private final List<Piece> pieces;
    private final Node[] owners;
    /** The pieces that each node may give. */
    private final Map<Node, BitSet> free = new HashMap<>();

    private final long[] loadBefore;

    Board(List<Piece> pieces, Shares shares) {
        this.pieces = pieces;
        owners = new Node[pieces.size()];
        loadBefore = new long[pieces.size() + 1];
        for (int i = 0; i < owners.length; i++) {
            owners[i] = shares.node(pieces.get(i).node());
            freeOn(owners[i]).set(i, !pieces.get(i).fixed());
            loadBefore[i + 1] = loadBefore[i] + pieces.get(i).load();
        }
    }

    /** For each piece of the node, the stretches that start there and come closest to a load from below and above. */
    List<Stretch> stretchesNear(Node node, double load) {
        List<Stretch> stretches = new ArrayList<>();
        int end = 0;
        BitSet own = freeOn(node);
        for (int start = own.nextSetBit(0); start >= 0; start = own.nextSetBit(start + 1)) {
            end = Math.max(end, start + 1);
            while (own.get(end) && loadBefore[end + 1] - loadBefore[start] <= load) {
                end++;
            }
            stretches.add(stretch(start, end));
            if (own.get(end)) {
                stretches.add(stretch(start, end + 1));
            }
        }
        return stretches;
    }

    /** From -2, for a run between two of the receiver's, to 2, for the middle of a run. */
    int runsAdded(Stretch stretch, Node receiver) {
        Node giver = owners[stretch.start()];
        return bordersAdded(stretch.start() - 1, stretch.start(), giver, receiver)
                + bordersAdded(stretch.end(), stretch.end(), giver, receiver);
    }

    void give(Stretch stretch, Node receiver) {
        owners[stretch.start()].load -= stretch.load();
        receiver.load += stretch.load();
        freeOn(owners[stretch.start()]).clear(stretch.start(), stretch.end());
        freeOn(receiver).set(stretch.start(), stretch.end());
        Arrays.fill(owners, stretch.start(), stretch.end(), receiver);
    }

    List<Piece> pieces() {
        return IntStream.range(0, owners.length)
                .mapToObj(i -> pieces.get(i).on(owners[i].name))
                .toList();
    }

    /** Between a stretch and its neighbour, at the start of the later of the two. A cut is there whoever owns them. */
    private int bordersAdded(int neighbour, int later, Node giver, Node receiver) {
        if (later < owners.length && pieces.get(later).partition().cut()) {
            return 0;
        }
        return owns(giver, neighbour) ? 1 : owns(receiver, neighbour) ? -1 : 0;
    }

    private BitSet freeOn(Node node) {
        return free.computeIfAbsent(node, unused -> new BitSet());
    }

    private boolean owns(Node node, int piece) {
        return piece >= 0 && piece < owners.length && owners[piece].equals(node);
    }

    private Stretch stretch(int start, int end) {
        return new Stretch(start, end, loadBefore[end] - loadBefore[start]);
    }
}
