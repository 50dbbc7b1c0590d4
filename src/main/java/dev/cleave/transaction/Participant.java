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

    /** Whether its deferred triggers have run, and nothing else since. */
    boolean isSettled;

    /** Null until the node has said it. */
    @Nullable
    String xid;

    Participant(NodeConnection connection) {
        this.connection = connection;
    }

    void willServe(Use use, boolean withRows) {
        hasRead |= use.reads;
        usesRows |= withRows;
        mayHaveWritten |= use.writes;
        mayHoldTableLocks |= use == Use.BLIND_WRITE || use == Use.LOAD;
        isSettled = false;
    }

    String node() {
        return connection.node();
    }
}
