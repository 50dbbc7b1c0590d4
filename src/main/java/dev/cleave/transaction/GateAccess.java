package dev.cleave.transaction;

import dev.cleave.session.Connections;
import java.util.Collection;
import java.util.Map;

/** The gate as one client's statements use it: a cancel ends their waits, and a turn ends with its statement. */
public final class GateAccess {
    private final Gate gate;
    private final Connections connections;
    private final Participants participants;

    GateAccess(Gate gate, Connections connections, Participants participants) {
        this.gate = gate;
        this.connections = connections;
        this.participants = participants;
    }

    /** Whether reads of these nodes could see a part of another transaction. */
    public boolean guards(Collection<String> nodes) {
        return gate.guards(nodes);
    }

    /** Has snapshots taken on nodes that have joined, until they show each transaction wholly or not at all. */
    public void pass(Collection<String> nodes, Snapshots snapshots) {
        gate.pass(nodes, snapshots, connections::checkCancel);
    }

    /** Unless the turn has been given by then, it is declined when the statement fails. */
    public Turn withholdTurn(String node) {
        return participants.keep(gate.withholdTurn(node, connections::checkCancel));
    }

    public Map<String, String> quietStamps() {
        return gate.quietStamps();
    }
}
