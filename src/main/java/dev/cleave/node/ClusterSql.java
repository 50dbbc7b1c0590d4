package dev.cleave.node;

/** One transaction over any number of nodes. All that runs through it commits everywhere or nowhere. */
public interface ClusterSql {
    /** Joins the node to the transaction as one that may write. */
    NodeSql on(String node);

    /** Tells the client something in a NOTICE, at once. */
    void notice(String message);
}
