package dev.cleave.balance.pilot;

import org.jspecify.annotations.Nullable;

/**
 * What {@code alter_keyspace} sets. A threshold of 0 is never reached, and a hashed keyspace has only those.
 *
 * @param maxRate bytes a second; null for no limit
 */
public record Settings(
        long splitSize,
        double splitRate,
        long mergeSize,
        boolean autopilot,
        @Nullable Long maxRate) {}
