package dev.cleave.balance;

import static java.util.Comparator.comparingDouble;

import dev.cleave.balance.Shares.Node;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * How many of some partitions each node has. They are <i>spread</i> when no node has two while another has none, and the
 * numbers follow the weights beyond that.
 */
final class Tally {
    private final List<Node> takers;
    private final Map<String, Integer> counts = new HashMap<>();

    /** The takers are the nodes that may have any. */
    Tally(List<Node> takers) {
        this.takers = takers;
    }

    int of(Node node) {
        return counts.getOrDefault(node.name, 0);
    }

    void add(Node node, int count) {
        counts.merge(node.name, count, Integer::sum);
    }

    /** The node that should get the next one. */
    Node neediest(Comparator<Node> amongEquals) {
        return takers.stream()
                .min(comparingDouble((Node node) -> crowding(node, of(node) + 1))
                        .thenComparing(amongEquals))
                .orElseThrow();
    }

    /** Highest for the node that should be the first to give one up. */
    double crowding(Node node) {
        return crowding(node, of(node));
    }

    /** Whether one more for the receiver and one less for the giver brings them closer to being spread. */
    boolean improves(Node giver, Node receiver) {
        return crowding(receiver, of(receiver) + 1) < crowding(giver);
    }

    /** Whether that leaves them as well spread as they are. */
    boolean allows(Node giver, Node receiver) {
        return crowding(receiver, of(receiver) + 1) <= crowding(giver);
    }

    private double crowding(Node node, int count) {
        return !takers.contains(node) ? Double.POSITIVE_INFINITY : count <= 1 ? 0 : count / node.weight;
    }
}
