package dev.cleave.execute.rows;

import dev.cleave.heat.Tally;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Adds an execution to its tally when it ends or is first suspended, and the rows that are fetched after that. */
public final class Counted extends Wrapping {
    private final Rows input;
    private final Tally tally;
    private @Nullable LongConsumer firstStop;
    private long rows;

    /** @param firstStop counts the execution, given its rows so far; null if it has been counted */
    public Counted(Rows input, Tally tally, @Nullable LongConsumer firstStop) {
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
            firstStop.accept(more);
        } else {
            tally.addRows(more);
        }
        firstStop = null;
        rows = 0;
    }
}
