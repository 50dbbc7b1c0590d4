package dev.cleave.heat;

import dev.cleave.model.Keyspace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongSupplier;

/** One router's recent load on all keyspaces. Any thread may add to it. */
public class Heat {
    private final LongSupplier clock;
    private final Map<Integer, Window> windows = new ConcurrentHashMap<>();

    /** The clock gives nanoseconds. */
    public Heat(LongSupplier clock) {
        this.clock = clock;
    }

    /** For how many executions of a shape this one is to be {@linkplain #add added}; mostly 0 if they are many. Hot. */
    public int weightOf(Tally shape, long now, long nanosTaken) {
        return shape.lottery.draw(now, nanosTaken, ThreadLocalRandom.current());
    }

    /** Adds what one statement has done, so many times. Its bytes and its time are shared out among its requests. */
    public void add(Collection<Visit> visits, int weight, long bytes, long nanos) {
        double requests = 0;
        for (Visit visit : visits) {
            requests += visit.requests();
        }
        for (Visit visit : visits) {
            if (!visit.hits.isEmpty()) {
                windows.computeIfAbsent(visit.keyspace.id(), id -> new Window())
                        .add(visit, weight, bytes / requests, nanos / requests, clock.getAsLong());
            }
        }
    }

    /** One for each of the keyspaces that has had load lately. That of any other is forgotten. */
    public List<Report> reports(Collection<Keyspace> keyspaces) {
        windows.keySet().retainAll(keyspaces.stream().map(Keyspace::id).toList());
        List<Report> reports = new ArrayList<>();
        for (Keyspace keyspace : keyspaces) {
            Window window = windows.get(keyspace.id());
            Report report = window == null ? null : window.report(keyspace, clock.getAsLong());
            if (report != null) {
                reports.add(report);
            }
        }
        return reports;
    }
}
