package dev.cleave.catalog;

import dev.cleave.model.Cluster;

/**
 * What one router's clients are doing with an epoch that it has loaded.
 *
 * @param oldestEpoch of any running statement on distributed tables, and of any transaction that keeps one snapshot
 * @param drained whether none of them is in the way of the epoch's freeze
 */
public record Usage(long oldestEpoch, boolean drained) {
    static Usage idle(Cluster cluster) {
        return new Usage(cluster.epoch(), true);
    }
}
