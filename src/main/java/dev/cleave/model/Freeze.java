package dev.cleave.model;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tables whose rows are about to change hands, or whose definition is. Routers hold new statements on them, and let the transactions that have
 * already written to them end. A cluster has one freeze at a time.
 *
 * @param tables by OID on home, native partitions included
 * @param node the node whose rows are frozen; null for all nodes
 */
public record Freeze(Set<Integer> tables, @Nullable String node, Reads reads) {
    public enum Reads {
        /** Only writes are held. */
        GO_ON,
        /** New reads are held. Running ones may end later, since the rows that they need stay behind as strays. */
        HELD,
        /** New reads are held, and running ones must end. */
        DRAINED,
        /** For DDL: new statements are held, and running ones, which wait for its locks, are stopped. */
        REPLANNED,
        /** Likewise, but a statement that goes unchanged to one node is left alone. */
        REPLANNED_IF_REWRITTEN,
        /** Likewise for a commit that brings rows back to a node, but only statements that write or lock rows are concerned. */
        REPLANNED_IF_WRITING
    }

    /** Whether it lasts for one commit, and stops the statements that are in its way. */
    public boolean isForDdl() {
        return reads == Reads.REPLANNED || reads == Reads.REPLANNED_IF_REWRITTEN || isForReturns();
    }

    public boolean isForReturns() {
        return reads == Reads.REPLANNED_IF_WRITING;
    }

    public Freeze {
        tables = Set.copyOf(tables);
    }
}
