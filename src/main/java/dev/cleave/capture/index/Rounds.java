package dev.cleave.capture.index;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.catalog.Catalog;
import dev.cleave.error.SqlError;
import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Empties one node's logs of the asynchronous indexes that are ready, again and again while they are written to. */
final class Rounds {
    private static final Logger LOG = LoggerFactory.getLogger(Rounds.class);

    /** A round costs a commit on every node however little it carries, so this trades lag for the writers' speed. */
    private static final Duration PERIOD = Duration.ofMillis(120);

    /** How long its connections are kept for the next write. */
    private static final Duration LINGER = Duration.ofSeconds(5);

    private final Catalog catalog;
    private final String node;
    private final NodeSql sql;

    Rounds(Catalog catalog, String node, NodeSql sql) {
        this.catalog = catalog;
        this.node = node;
        this.sql = sql;
    }

    boolean isDue() {
        return !due().isEmpty();
    }

    void run() {
        try (Courier courier = new Courier(catalog)) {
            for (long busy = System.nanoTime(); System.nanoTime() - busy < LINGER.toNanos(); ) {
                long start = System.nanoTime();
                boolean more = false;
                for (int index : due()) {
                    more |= carry(courier, index);
                    busy = System.nanoTime();
                }
                Pause.take(more ? Duration.ZERO : PERIOD.minusNanos(System.nanoTime() - start));
            }
        }
    }

    private boolean carry(Courier courier, int index) {
        try {
            return courier.carry(node, index).more();
        } catch (SqlError e) {
            LOG.debug("The changes to index {} on node {} must wait: {}", index, node, e.toString());
            return false;
        }
    }

    private List<Integer> due() {
        String indexes = Indexed.all(catalog.current(), index -> index.ready() && !index.synchronous()).stream()
                .map(each -> Integer.toString(each.id()))
                .collect(joining(","));
        return indexes.isEmpty()
                ? List.of()
                : sql.rows("SELECT cleave.due_logs('{" + indexes + "}')").stream()
                        .map(row -> Integer.valueOf(requireNonNull(row.get(0))))
                        .toList();
    }
}
