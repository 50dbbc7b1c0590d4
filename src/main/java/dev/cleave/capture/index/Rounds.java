package dev.cleave.capture.index;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.catalog.Catalog;
import dev.cleave.error.SqlError;
import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Empties the logs of the asynchronous indexes that are ready, again and again while they are written to. A round costs a
 * commit on every node however little it carries, so all the nodes that this router serves share one.
 */
final class Rounds {
    private static final Logger LOG = LoggerFactory.getLogger(Rounds.class);

    /** This trades lag for the writers' speed. */
    private static final Duration PERIOD = Duration.ofMillis(120);

    /** How long its connections are kept for the next write. */
    private static final Duration LINGER = Duration.ofSeconds(5);

    /** Each may give a batch of a megabyte. */
    private static final int LOGS_AT_ONCE = 8;

    private record Served(NodeSql sql, Thread thread) {}

    private final Catalog catalog;
    private final Map<String, Served> served = new ConcurrentSkipListMap<>();
    private final Lock lead = new ReentrantLock();
    private volatile long busy;

    Rounds(Catalog catalog) {
        this.catalog = catalog;
    }

    boolean isDue(NodeSql node) {
        return !due(node).isEmpty();
    }

    /** Has a node take part until all are idle or this thread is interrupted. One of the callers does the work of all. */
    void serve(String node, NodeSql sql) {
        Served own = new Served(sql, Thread.currentThread());
        served.put(node, own);
        busy = System.nanoTime();
        try {
            lead.lockInterruptibly();
            try (Courier courier = new Courier(catalog)) {
                while (System.nanoTime() - busy < LINGER.toNanos()) {
                    long start = System.nanoTime();
                    Pause.take(round(courier) ? Duration.ZERO : PERIOD.minusNanos(System.nanoTime() - start));
                }
            } finally {
                lead.unlock();
            }
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        } finally {
            served.remove(node, own);
        }
    }

    /** Says whether it has left changes behind that were due. */
    private boolean round(Courier courier) {
        boolean more = false;
        for (Map.Entry<Integer, List<String>> logs : dueLogs().entrySet()) {
            List<String> nodes = logs.getValue();
            for (int from = 0; from < nodes.size(); from += LOGS_AT_ONCE) {
                more |= carry(courier, nodes.subList(from, Math.min(from + LOGS_AT_ONCE, nodes.size())), logs.getKey());
            }
            busy = System.nanoTime();
        }
        return more;
    }

    /** A node that does not answer drops out until it does, so that it holds up no other. */
    private Map<Integer, List<String>> dueLogs() {
        Map<Integer, List<String>> logs = new TreeMap<>();
        served.forEach((name, node) -> {
            try {
                due(node.sql())
                        .forEach(index -> logs.computeIfAbsent(index, none -> new ArrayList<>())
                                .add(name));
            } catch (SqlError e) {
                LOG.debug("The logs on node {} must wait: {}", name, e.toString());
                node.thread().interrupt();
            }
        });
        return logs;
    }

    /** If they cannot go together, each is tried alone. */
    private static boolean carry(Courier courier, List<String> nodes, int index) {
        try {
            return courier.carry(nodes, index).more();
        } catch (SqlError e) {
            LOG.debug("The changes to index {} on {} must wait: {}", index, nodes, e.toString());
        }
        boolean more = false;
        for (String node : nodes.size() > 1 ? nodes : List.<String>of()) {
            more |= carry(courier, List.of(node), index);
        }
        return more;
    }

    private List<Integer> due(NodeSql node) {
        String indexes = Indexed.all(catalog.current(), index -> index.ready() && !index.synchronous()).stream()
                .map(each -> Integer.toString(each.id()))
                .collect(joining(","));
        return indexes.isEmpty()
                ? List.of()
                : node.rows("SELECT cleave.due_logs('{" + indexes + "}')").stream()
                        .map(row -> Integer.valueOf(requireNonNull(row.get(0))))
                        .toList();
    }
}
