package dev.cleave.transaction;

import dev.cleave.sql.Quote;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Ends the sessions that stay in a gate without preparing, which recovery cannot see. Only the gate's event loop calls
 * it.
 */
final class Loiterers {
    /** Two looks this far apart must both find a session. */
    private static final Duration GRACE = Duration.ofSeconds(2);

    /** Later the node may have restarted, and may use the same transaction numbers again. */
    private static final Duration MEMORY = GRACE.multipliedBy(2);

    private static final String NOBODY = "{}";

    private record Look(long at, String found) {}

    private final Control control;
    private final Map<String, Look> looks = new HashMap<>();

    Loiterers(Control control) {
        this.control = control;
    }

    /** When a node's gate could not be shut. A look that fails is repeated at a later call. */
    void lookAt(String node) {
        long now = System.nanoTime();
        Look last = looks.get(node);
        if (last != null && now - last.at() < GRACE.toNanos()) {
            return;
        }
        String before = last == null || now - last.at() > MEMORY.toNanos() ? NOBODY : last.found();
        looks.put(node, new Look(now, NOBODY));
        control.acquire(node)
                .thenCompose(connection -> control.value(
                                connection, "SELECT cleave.clear_gate(" + Quote.literal(before) + ")")
                        .whenComplete((found, failure) -> control.release(connection)))
                .thenAccept(found -> looks.put(node, new Look(System.nanoTime(), found)));
    }
}
