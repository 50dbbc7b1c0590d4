package dev.cleave.balance;

import org.jspecify.annotations.Nullable;

/**
 * A node, as far as placing partitions goes.
 *
 * @param weight its share of each keyspace is in proportion to this
 */
public record Member(String name, double weight, @Nullable String zone) {
    public Member {
        if (!Double.isFinite(weight) || weight < 0) {
            throw new IllegalArgumentException("node " + name + " cannot have the weight " + weight);
        }
    }

    public Member(String name, double weight) {
        this(name, weight, null);
    }
}
