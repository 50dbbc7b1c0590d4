package dev.cleave.torture;

import dev.cleave.node.NodeSql;
import dev.cleave.torture.Write.Mark;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;

/** The writes that a workload's clients have tried. */
final class Writes {
    private final AtomicLong ids = new AtomicLong();
    private final Queue<Write> all = new ConcurrentLinkedQueue<>();

    /** Runs a query for keys and the ids of their writes. */
    static List<Mark> marks(NodeSql router, String query) {
        return router.rows(query).stream()
                .map(row -> new Mark(row.get(0), Long.parseLong(row.get(1))))
                .toList();
    }

    long newId() {
        return ids.incrementAndGet();
    }

    void add(long id, List<?> keys, Operation operation) {
        all.add(new Write(id, keys.stream().map(String::valueOf).toList(), operation));
    }

    List<Write> all() {
        return List.copyOf(all);
    }
}
