package dev.cleave.node;

import org.jspecify.annotations.Nullable;

/** One transaction over any number of nodes. All that runs through it commits everywhere or nowhere. */
public interface ClusterSql {
    /** Joins the node to the transaction as one that may write. */
    NodeSql on(String node);

    /** Likewise, for work that is sure to change rows there, and that takes none of the locks of DDL. */
    default NodeSql changing(String node) {
        return on(node);
    }

    /** Notes that a node has written, and under which transaction id if it has said so. That may spare the commit asking. */
    default void wrote(String node, @Nullable String xid) {}

    /** Tells the client something in a NOTICE, at once. */
    void notice(String message);
}
