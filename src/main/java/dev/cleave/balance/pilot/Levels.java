package dev.cleave.balance.pilot;

import dev.cleave.balance.Group;
import dev.cleave.balance.Member;
import java.util.List;
import java.util.Map;

/**
 * How busy the nodes are that may take a part of one group.
 *
 * @param rates the requests a second of each node, from all keyspaces
 */
record Levels(List<Member> takers, Map<String, Double> rates) {
    /** A node is overloaded above this multiple of its share. */
    private static final double TOO_BUSY = 1.15;

    /** Fewer requests a second than this are no burden. */
    private static final double QUIET = 50;

    /** A surplus within so many standard deviations may be chance. A router samples about so many requests a window. */
    private static final double CHANCE = 4;

    private static final double SAMPLED = 10_000;

    static Levels of(Group group, List<Member> nodes, Map<String, Double> rates) {
        return new Levels(
                nodes.stream()
                        .filter(node -> node.weight() > 0 && group.admits(node))
                        .toList(),
                rates);
    }

    double rate(Member node) {
        return rates.getOrDefault(node.name(), 0.0);
    }

    /** The requests a second that are due to the node by its weight. */
    double share(Member node) {
        return takers.stream().mapToDouble(this::rate).sum() * part(node);
    }

    double level(Member node) {
        return rate(node) / share(node);
    }

    boolean isOverloaded(Member node) {
        return wouldOverload(rate(node), node);
    }

    boolean wouldOverload(double rate, Member node) {
        double sampled = Math.min(Charge.WINDOW.toSeconds() * share(node), SAMPLED * part(node));
        return rate >= QUIET && rate > share(node) * Math.max(TOO_BUSY, 1 + CHANCE / Math.sqrt(sampled));
    }

    List<Member> overloaded() {
        return takers.stream().filter(this::isOverloaded).toList();
    }

    private double part(Member node) {
        return node.weight() / takers.stream().mapToDouble(Member::weight).sum();
    }
}
