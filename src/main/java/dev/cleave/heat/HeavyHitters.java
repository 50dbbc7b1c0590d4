package dev.cleave.heat;

import dev.cleave.model.Access;
import dev.cleave.partition.Position;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The busiest positions, by the method of Misra and Gries with weights. When the counters run out, each loses as much credit
 * as the median has, and those without any go. That takes as much from {@link #CAPACITY} others as from any one, so no
 * position is undercounted by more than that fraction of all requests.
 */
final class HeavyHitters {
    static final int CAPACITY = 256;

    private static final int REPORTED = 64;

    private static final class Counter {
        final Position key;
        boolean several;
        double credit;
        double requests;
        double rowReads;
        double rowWrites;
        double cached;
        int statements;
        long latestStatement;

        /** The leader of a majority vote, and its lead. */
        int table;

        double lead;

        Counter(Position key) {
            this.key = key;
        }

        void vote(int candidate, double votes) {
            lead += candidate == table ? votes : -votes;
            if (lead < 0) {
                table = candidate;
                lead = -lead;
            }
        }
    }

    private final Map<Position, Counter> counters = new HashMap<>();
    private double requests;
    private boolean overflowed;

    /** Counts a hit of the statement with this number, which is above 0. */
    void add(Hit hit, Position key, double weight, long statement) {
        Counter counter = counters.computeIfAbsent(hit.position(), position -> new Counter(key));
        counter.several |= !key.equals(counter.key);
        counter.credit += weight;
        counter.requests += weight;
        counter.cached += hit.access().kind() == Access.Kind.CACHED ? weight : 0;
        if (hit.access().isRow()) {
            counter.vote(hit.access().table(), weight);
            counter.rowReads += hit.access().writes() ? 0 : weight;
            counter.rowWrites += hit.access().writes() ? weight : 0;
        }
        if (counter.latestStatement != statement) {
            counter.latestStatement = statement;
            counter.statements++;
        }
        requests += weight;
        if (counters.size() >= 2 * CAPACITY) {
            evict();
        }
    }

    /** Nothing is evicted, so the result is only for reading. */
    void addAll(HeavyHitters other) {
        other.counters.forEach((position, theirs) -> {
            Counter counter = counters.computeIfAbsent(position, absent -> new Counter(theirs.key));
            counter.vote(theirs.table, theirs.lead);
            counter.several |= theirs.several || !theirs.key.equals(counter.key);
            counter.requests += theirs.requests;
            counter.rowReads += theirs.rowReads;
            counter.rowWrites += theirs.rowWrites;
            counter.cached += theirs.cached;
            counter.statements += theirs.statements;
        });
        requests += other.requests;
        overflowed |= other.overflowed;
    }

    double requests() {
        return requests;
    }

    int variety() {
        return overflowed ? CAPACITY : Math.min(counters.size(), CAPACITY);
    }

    List<Report.Key> busiestOver(double seconds) {
        return counters.entrySet().stream()
                .sorted(Comparator.comparingDouble(entry -> -entry.getValue().requests))
                .limit(REPORTED)
                .map(entry -> report(entry.getKey(), entry.getValue(), seconds))
                .toList();
    }

    private static Report.Key report(Position position, Counter counter, double seconds) {
        return new Report.Key(
                position,
                counter.key,
                counter.several,
                Integer.toUnsignedLong(counter.table),
                counter.statements,
                (float) (counter.requests / seconds),
                (float) (counter.rowReads / seconds),
                (float) (counter.rowWrites / seconds),
                (float) (counter.cached / seconds));
    }

    private void evict() {
        double median = counters.values().stream()
                .mapToDouble(counter -> counter.credit)
                .sorted()
                .toArray()[CAPACITY];
        counters.values().forEach(counter -> counter.credit -= median);
        counters.values().removeIf(counter -> counter.credit <= 0);
        overflowed = true;
    }
}
