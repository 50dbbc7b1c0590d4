package dev.cleave.torture;

import dev.cleave.node.NodeSql;
import java.util.List;
import java.util.Set;

/** Tables, what clients do to them, and what must then hold. {@link Torture} lists the workloads. */
interface Workload {
    /** Statements for an administrator, on a router. Clients get all rights on the tables. */
    List<String> setUp();

    /** Runs one operation and remembers it. Several threads call this, each with a client of its own. */
    void step(Client client);

    /** Judges all that it remembers, once the cluster has come to rest. */
    List<Anomaly> check(NodeSql router);

    /** The SQLSTATEs that are answers here, beyond those that a fault may cause. */
    default Set<String> refusals() {
        return Set.of();
    }

    /** Whether its clients connect to the nodes, as administrators, and not to the routers. */
    default boolean bypassesRouters() {
        return false;
    }
}
