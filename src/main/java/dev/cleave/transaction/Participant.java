package dev.cleave.transaction;

import dev.cleave.node.NodeConnection;

/** One node's part in a transaction. */
final class Participant {
    final NodeConnection connection;
    boolean hasRead;
    boolean usesRows;
    boolean mayHaveWritten;
    boolean mayHoldTableLocks;
    boolean cannotPrepare;
    boolean holdsAdvisoryLocks;

    Participant(NodeConnection connection) {
        this.connection = connection;
    }

    String node() {
        return connection.node();
    }
}
