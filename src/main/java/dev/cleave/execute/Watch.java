package dev.cleave.execute;

import dev.cleave.session.Connections;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Lets a worker that waits for one node notice that the statement is over: cancelled, or failed on another node. */
final class Watch {
    /** How long a worker waits before it looks. */
    static final Duration PERIOD = Duration.ofMillis(20);

    private final Connections connections;
    private final boolean mayGiveUp;
    private final List<NodeRows> running = new ArrayList<>();

    /** @param mayGiveUp false if a node commits by itself, so that only its answer tells what a cancel came to */
    Watch(Connections connections, boolean mayGiveUp) {
        this.connections = connections;
        this.mayGiveUp = mayGiveUp;
    }

    Connections connections() {
        return connections;
    }

    void add(NodeRows rows) {
        running.add(rows);
    }

    /** Throws what ended the statement. Failing its transaction then stops the nodes. */
    void check() {
        if (mayGiveUp) {
            connections.checkCancel();
        }
        for (NodeRows rows : running) {
            if (rows.hasFailed()) {
                running.remove(rows);
                rows.suspend();
                return;
            }
        }
    }
}
