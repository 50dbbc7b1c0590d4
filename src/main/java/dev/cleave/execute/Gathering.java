package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.execute.rows.Rows;
import java.util.function.Consumer;

/** Collects rows in the router, within the budget. */
final class Gathering implements AutoCloseable {

    private final GatherBudget budget;
    private long taken;

    Gathering(GatherBudget budget) {
        this.budget = budget;
    }

    /** Reads the rows to their end, and returns their number. */
    int read(Rows rows, Consumer<byte[]> each) {
        int count = 0;
        for (byte[] row = rows.next(); row != null; row = rows.next()) {
            take(row.length);
            each.accept(row);
            count++;
        }
        return count;
    }

    @Override
    public void close() {
        budget.giveBack(taken);
        taken = 0;
    }

    private void take(int bytes) {
        if (taken + bytes > budget.perStatement()) {
            throw new SqlError(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "cleave: this statement would gather more than %d bytes from the nodes"
                                    .formatted(budget.perStatement()))
                    .withHint(
                            "Filter on the shard key or join on it. The limit is --max-gather-bytes, or a fifth of the heap.");
        }
        if (!budget.tryTake(bytes)) {
            throw new SqlError(SqlState.OUT_OF_MEMORY, "cleave: other statements hold the memory for gathered rows")
                    .withHint("Try again, or give the router a larger heap.");
        }
        taken += bytes;
    }
}
