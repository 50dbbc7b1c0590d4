package dev.cleave.heat;

import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;

/** The executions of one shape that have not been stored yet. Threads add to it without waiting for each other. */
public final class Tally {
    /** What a tally had counted at one moment. */
    public record Figures(String query, long calls, long nanos, long rows, long nodes, long maxNodes) {}

    final Lottery lottery = new Lottery();

    private final String query;
    private final LongAdder calls = new LongAdder();
    private final LongAdder nanos = new LongAdder();
    private final LongAdder rows = new LongAdder();
    /** Beyond the first of each call, so that a statement on one node has nothing to add. */
    private final LongAdder furtherNodes = new LongAdder();

    private final LongAccumulator maxNodes = new LongAccumulator(Math::max, 1);
    private volatile long latestScatterNanos = Long.MAX_VALUE;
    private volatile boolean retired;

    Tally(String query) {
        this.query = query;
    }

    /** Counts one execution. This is the hot path. */
    public void add(long nanosTaken, long rowCount, int nodes) {
        if (nodes > 1) {
            furtherNodes.add(nodes - 1);
            maxNodes.accumulate(nodes);
            latestScatterNanos = nanosTaken;
        }
        nanos.add(nanosTaken);
        rows.add(rowCount);
        calls.increment();
    }

    /** How long the latest execution on several nodes took, or the greatest number if there was none. */
    public long latestScatterNanos() {
        return latestScatterNanos;
    }

    /** Counts rows that a client has fetched later on. */
    public void addRows(long rowCount) {
        rows.add(rowCount);
    }

    /** If so, whoever has kept it must ask {@link StatementCounts} for a new one. */
    public boolean isRetired() {
        return retired;
    }

    void retire() {
        retired = true;
    }

    boolean isEmpty() {
        return calls.sum() == 0 && rows.sum() == 0;
    }

    /** An execution that is being added meanwhile may have a part of its figures in the next take. */
    Figures take() {
        long taken = calls.sumThenReset();
        return new Figures(
                query,
                taken,
                nanos.sumThenReset(),
                rows.sumThenReset(),
                taken + furtherNodes.sumThenReset(),
                maxNodes.getThenReset());
    }

    void putBack(Figures figures) {
        furtherNodes.add(figures.nodes() - figures.calls());
        maxNodes.accumulate(figures.maxNodes());
        nanos.add(figures.nanos());
        rows.add(figures.rows());
        calls.add(figures.calls());
    }
}
