package dev.cleave.execute.rows;

import dev.cleave.heat.Tally;
import org.jspecify.annotations.Nullable;

/** Adds an execution to its tally when it ends or is first suspended, and the rows that are fetched after that. */
public final class Counted extends Wrapping {
    /** Counts the execution, given what it has returned so far. */
    public interface FirstStop {
        void count(long rows, long bytes);
    }

    private final Rows input;
    private final Tally tally;
    private @Nullable FirstStop firstStop;
    private long rows;
    private long bytes;

    /** The first stop is null if the execution has been counted. */
    public Counted(Rows input, Tally tally, @Nullable FirstStop firstStop) {
        this.input = input;
        this.tally = tally;
        this.firstStop = firstStop;
    }

    @Override
    Rows input() {
        return input;
    }

    @Override
    public byte @Nullable [] next() {
        byte[] row = input.next();
        if (row != null) {
            rows++;
            bytes += row.length;
        } else {
            count(input.columns() == null ? Tags.countOf(input.tag()) : rows);
        }
        return row;
    }

    @Override
    public void suspend() {
        input.suspend();
        count(rows);
    }

    private void count(long more) {
        if (firstStop != null) {
            firstStop.count(more, bytes);
        } else {
            tally.addRows(more);
        }
        firstStop = null;
        rows = 0;
    }
}
