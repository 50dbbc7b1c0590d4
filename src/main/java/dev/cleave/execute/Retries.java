package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.execute.rows.Listed;
import dev.cleave.execute.rows.Rows;
import dev.cleave.plan.Plan;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Plan.Retry}. The client gets no row of an attempt until its entries are in their indexes.
 *
 * @param applyEntries those of the statement so far
 */
record Retries(Context context, Consulting consulting, Runnable applyEntries) {
    /** Each lost attempt takes another transaction that commits one of the same values. */
    private static final int MOST_ATTEMPTS = 100;

    /** @param start plans and starts an attempt, given what the indexes say */
    Rows open(Plan.Retry retry, Function<List<List<@Nullable String>>, Rows> start) {
        Plan.Consult consult = (Plan.Consult) retry.attempt().values();
        List<List<@Nullable String>> said = consulting.rows(consult, false);
        for (int attempt = 1; ; attempt++) {
            List<List<@Nullable String>> before = said;
            try {
                return context.transaction()
                        .attempts()
                        .undoOn(SqlState.UNIQUE_VIOLATION, () -> whole(start.apply(before)));
            } catch (SqlError error) {
                if (!error.state().equals(SqlState.UNIQUE_VIOLATION)) {
                    throw error;
                }
                said = consulting.rows(consult, true);
                SqlError lasting = said.equals(before) ? retry.explain().apply(error) : null;
                if (lasting != null) {
                    throw lasting;
                } else if (context.transaction().keepsSnapshot() || attempt == MOST_ATTEMPTS) {
                    throw new SqlError(
                            SqlState.SERIALIZATION_FAILURE, "could not serialize access due to concurrent update");
                }
            }
        }
    }

    private Rows whole(Rows rows) {
        Rows kept = Listed.whole(rows, context.spool()::holdForPlanning);
        applyEntries.run();
        return kept;
    }
}
