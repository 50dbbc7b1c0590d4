package dev.cleave.transaction;

import dev.cleave.node.NodeConnection;
import org.jspecify.annotations.Nullable;

/** One node's part in a transaction. */
final class Participant {
    final NodeConnection connection;
    boolean hasRead;
    boolean usesRows;
    boolean mayHaveWritten;
    boolean hasWritten;
    boolean mayHoldTableLocks;
    boolean cannotPrepare;
    boolean holdsAdvisoryLocks;

    /** Null until the node has said it. */
    @Nullable
    String xid;

    Participant(NodeConnection connection) {
        this.connection = connection;
    }

    String node() {
        return connection.node();
    }
}
