package dev.cleave.transaction;

import dev.cleave.node.NodeConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** One shutting of some nodes' gates, from connections of its own. It runs on their event loop, and never waits. */
final class Closure {
    /** The node opens its gate by itself if this router is paused or cut off. */
    private static final String SHUT = """
            BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = %d;
            SET LOCAL idle_in_transaction_session_timeout = %d; LOCK cleave.gate IN SHARE MODE; %s""";

    private static final Duration LEEWAY = Duration.ofSeconds(1);

    private final Control control;
    private final List<String> nodes;
    private final List<NodeConnection> connections = new ArrayList<>();
    private final Map<String, String> stamps = new HashMap<>();

    Closure(Control control, List<String> nodesInOrder) {
        this.control = control;
        nodes = nodesInOrder;
    }

    /**
     * Gives the nodes' stamps. No gate is shut until all nodes have been reached, and they are shut in the order in
     * which participants enter them, so that neither waits for the other in a circle.
     *
     * @param patience for the commits inside each gate
     */
    CompletableFuture<Map<String, String>> shut(Duration patience, Duration hold) {
        Duration longest = patience.multipliedBy(nodes.size()).plus(hold).plus(LEEWAY);
        String sql = SHUT.formatted(patience.toMillis(), longest.toMillis(), Gate.STAMP);
        CompletableFuture<?> steps = CompletableFuture.completedFuture(null);
        for (String node : nodes) {
            steps = steps.thenCompose(earlier -> control.acquire(node)).thenAccept(connections::add);
        }
        for (int i = 0; i < nodes.size(); i++) {
            int index = i;
            steps = steps.thenCompose(earlier -> control.value(connections.get(index), sql))
                    .thenAccept(stamp -> stamps.put(nodes.get(index), stamp));
        }
        return steps.thenApply(all -> stamps);
    }

    /** Where {@link #shut} got to. */
    String latestNode() {
        return nodes.get(Math.min(stamps.size(), nodes.size() - 1));
    }

    /** Tells whether every connection had lasted, and so had kept its lock. It never fails. */
    CompletableFuture<Boolean> open() {
        CompletableFuture<Boolean> all = CompletableFuture.completedFuture(true);
        for (NodeConnection connection : connections) {
            if (!connection.inTransaction()) {
                // Its turn never came.
                control.release(connection);
                continue;
            }
            CompletableFuture<Boolean> lasted = control.value(connection, "ROLLBACK")
                    .handle((none, failure) -> {
                        control.release(connection);
                        return failure == null;
                    });
            all = all.thenCombine(lasted, Boolean::logicalAnd);
        }
        return all;
    }
}
