package dev.cleave.outbox;

import dev.cleave.catalog.Canvass;
import dev.cleave.catalog.Catalog;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A {@link Canvass} that threads share, for the rare questions that concern more nodes than a message's own. */
final class Peers implements AutoCloseable {
    private final Canvass canvass;
    private boolean closed;

    Peers(Catalog catalog) {
        canvass = new Canvass(catalog, "the outbox", Duration.ofSeconds(2));
    }

    /** The rows of each node that answers. */
    synchronized Map<String, List<List<@Nullable String>>> ask(List<String> nodes, String sql) {
        if (closed) {
            return Map.of();
        }
        canvass.followCatalog();
        return canvass.ask(nodes, (node, connection) -> connection.rows(sql));
    }

    @Override
    public synchronized void close() {
        closed = true;
        canvass.close();
    }
}
