package dev.cleave.execute;

import dev.cleave.catalog.Usage;
import dev.cleave.model.Cluster;
import dev.cleave.model.Freeze;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What all clients of one router are doing, for the mover that waits for them. */
public final class Traffic {
    private final Set<Presence> clients = ConcurrentHashMap.newKeySet();

    /** The cluster must already be the one that new statements get. Statements that DDL cannot wait for are stopped. */
    public Usage usageOf(Cluster cluster) {
        long oldest = cluster.epoch();
        boolean drained = true;
        Freeze freeze = cluster.freeze();
        for (Presence client : clients) {
            oldest = Math.min(oldest, client.oldestEpoch(cluster));
            if (freeze != null && freeze.isForReturns()) {
                client.noteReturns(freeze);
            }
            if (freeze != null && client.isInTheWayOf(freeze)) {
                drained = false;
                if (freeze.isForDdl()) {
                    client.interruptFor(freeze);
                }
            }
        }
        return new Usage(oldest, drained);
    }

    void add(Presence client) {
        clients.add(client);
    }

    void remove(Presence client) {
        clients.remove(client);
    }
}
