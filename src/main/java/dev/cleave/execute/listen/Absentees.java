package dev.cleave.execute.listen;

import dev.cleave.catalog.Canvass;
import dev.cleave.catalog.Catalog;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The nodes that were down when the router began to listen. One thread at a time calls it. */
final class Absentees {
    /** Notifications wait meanwhile. A later answer counts at the next look. */
    private static final Duration PATIENCE = Duration.ofMillis(50);

    /** Listeners are about to look for what they have missed, and must find these commits too. */
    private static final String RECOVERING = """
            SELECT FROM pg_prepared_xacts
            WHERE database = current_database() AND gid LIKE '%@cleave:%' AND prepared < now() - interval '1 s'""";

    private final Catalog catalog;
    private final Set<String> nodes = new TreeSet<>();
    private final Set<String> back = ConcurrentHashMap.newKeySet();
    private @Nullable Canvass canvass;

    Absentees(Catalog catalog) {
        this.catalog = catalog;
    }

    List<String> nodes() {
        return List.copyOf(nodes);
    }

    void add(String node) {
        nodes.add(node);
    }

    /** One that is up and has recovered, or that is a member no more. */
    Optional<String> findChanged(List<String> members) {
        if (nodes.isEmpty()) {
            return Optional.empty();
        }
        if (canvass == null) {
            canvass = new Canvass(catalog, "LISTEN", PATIENCE);
        }
        canvass.followCatalog();
        canvass.tell(nodes, (node, sql) -> {
            if (sql.rows(RECOVERING).isEmpty()) {
                back.add(node);
            }
        });
        return nodes.stream()
                .filter(node -> back.contains(node) || !members.contains(node))
                .findFirst();
    }

    void clear() {
        if (canvass != null) {
            canvass.close();
            canvass = null;
        }
        nodes.clear();
        back.clear();
    }
}
