package dev.cleave.execute.copy;

import dev.cleave.node.NodeConnection;

/** The connections of the client's transaction. */
public interface Nodes {
    NodeConnection join(String node);

    /** Throws if the client has asked to cancel the statement. */
    void checkCancel();
}
