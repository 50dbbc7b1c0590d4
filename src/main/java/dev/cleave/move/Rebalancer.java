package dev.cleave.move;

import static java.util.Comparator.comparingDouble;

import dev.cleave.move.RebalancerBoard.Node;
import dev.cleave.move.RebalancerBoard.Stretch;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides where the partitions of one keyspace should lie. It is a pure function of map, sizes and weights.
 *
 * <p>Nodes above their share hand stretches of slots to nodes below theirs, so no more moves than the surplus. Each
 * hand-over leaves the receiver less full than the giver was, so the search ends. It ends within the tolerance or where
 * no hand-over helps, and from either state it plans nothing.
 */
public final class Rebalancer {
    /** The tokens from {@code first} to {@code last}, both included, change owner. */
    public record Transfer(long first, long last, String source, String target, long bytes) {}

    /** Sizes are estimates, so nodes between these multiples of their shares count as balanced. */
    private static final double FULLEST = 1.025;

    private static final double EMPTIEST = 0.95;

    /** As parts of a share: the least that is worth a move, and the precision that is worth one more run in the map. */
    private static final double LEAST_GAIN = 0.002;

    private static final double PRICE_OF_A_RUN = 0.005;

    private final RebalancerBoard board;
    private final Predicate<Node> mayGive;

    private Rebalancer(RebalancerBoard board, Predicate<Node> mayGive) {
        this.board = board;
        this.mayGive = mayGive;
    }

    /** Gives each node its share. Every node has a weight, and not all are zero. */
    public static Placement balance(Placement now, Sizes sizes, Map<String, Double> weights) {
        return sizes.isEmpty()
                ? Placement.spread(weights)
                : new Rebalancer(new RebalancerBoard(now, sizes, weights), node -> true).settle();
    }

    /** Empties a node of weight zero, and takes nothing from any other. */
    public static Placement drain(Placement now, Sizes sizes, Map<String, Double> weights, String drained) {
        return new Rebalancer(new RebalancerBoard(now, sizes, weights), node -> node.name.equals(drained)).settle();
    }

    /** What must move to get from one placement to the other, in the order of tokens. */
    public static List<Transfer> transfers(Placement from, Placement to, Sizes sizes) {
        List<Transfer> transfers = new ArrayList<>();
        List<Placement.Run> olds = from.runs();
        List<Placement.Run> news = to.runs();
        for (int i = 0, j = 0; i < olds.size(); ) {
            Placement.Run before = olds.get(i);
            Placement.Run after = news.get(j);
            long first = Math.max(before.first(), after.first());
            long last = Math.min(before.last(), after.last());
            if (!before.node().equals(after.node())) {
                transfers.add(new Transfer(first, last, before.node(), after.node(), sizes.between(first, last)));
            }
            i += before.last() == last ? 1 : 0;
            j += after.last() == last ? 1 : 0;
        }
        return transfers;
    }

    private Placement settle() {
        boolean progress = true;
        while (progress && !board.nodes().stream().allMatch(Rebalancer::isTolerable)) {
            progress = false;
            while (handOver(Rebalancer::surplusThatFits)) {
                progress = true;
            }
            progress = progress || handOver(Rebalancer::amountThatEvens);
        }
        return board.placement();
    }

    private interface Amount {
        double between(Node giver, Node receiver);
    }

    private static double surplusThatFits(Node giver, Node receiver) {
        return Math.min(giver.surplus(), -receiver.surplus());
    }

    /** For slots too large to fit any gap: the receiver may pass its share, and give up smaller ones afterwards. */
    private static double amountThatEvens(Node giver, Node receiver) {
        return giver.fullness() <= FULLEST && receiver.fullness() >= EMPTIEST
                ? 0
                : (giver.load * receiver.share - receiver.load * giver.share) / (giver.share + receiver.share);
    }

    private static boolean isTolerable(Node node) {
        return node.share == 0 ? node.load == 0 : node.fullness() <= FULLEST && node.fullness() >= EMPTIEST;
    }

    /** Makes one hand-over, between the nodes furthest from their shares that have a useful one. */
    private boolean handOver(Amount amount) {
        List<Node> byNeed =
                board.nodes().stream().sorted(comparingDouble(Node::surplus)).toList();
        for (int i = byNeed.size() - 1; i >= 0; i--) {
            Node giver = byNeed.get(i);
            for (Node receiver : byNeed) {
                if (mayGive.test(giver) && receiver.share > 0) {
                    Stretch stretch = bestStretch(giver, receiver, amount.between(giver, receiver));
                    if (stretch != null) {
                        board.give(stretch, receiver);
                        return true;
                    }
                }
            }
        }
        return false;
    }

    private @Nullable Stretch bestStretch(Node giver, Node receiver, double wanted) {
        double share = giver.share == 0 ? receiver.share : Math.min(giver.share, receiver.share);
        boolean mustGo = giver.share == 0 && wanted >= giver.load * (1 - 1e-9);
        double leastGain = mustGo ? 0 : LEAST_GAIN * share;
        if (wanted <= leastGain) {
            return null;
        }
        Stretch best = null;
        double lowestCost = Double.POSITIVE_INFINITY;
        for (Stretch stretch : board.stretchesNear(giver, wanted)) {
            double miss = Math.abs(wanted - stretch.load());
            int runsAdded = board.runsAdded(stretch, receiver);
            // A run that merges with the receiver's goes first, however small: the next hand-over brings the rest.
            boolean tidies = runsAdded < 0 && stretch.load() <= wanted;
            double cost = (tidies ? 0 : miss) + PRICE_OF_A_RUN * share * runsAdded;
            boolean helps = (receiver.load + stretch.load()) / receiver.share < giver.fullness();
            if (helps && wanted - miss > leastGain && cost < lowestCost) {
                best = stretch;
                lowestCost = cost;
            }
        }
        return best;
    }
}
