package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.execute.rows.Followed;
import dev.cleave.execute.rows.Reworded;
import dev.cleave.execute.rows.Rows;
import dev.cleave.model.Cluster;
import dev.cleave.plan.Plan;
import java.util.function.Supplier;

/** Runs a {@link Plan.Carry}. */
final class Carriage {
    private Carriage() {}

    static Rows open(Context context, Cluster cluster, Plan.Carry carry, Supplier<Rows> write) {
        Runnable end = context.services()
                .departures()
                .begin(context.transaction(), cluster, carry.nodes(), carry.watched(), carry.moves());
        boolean amongStrays = carry.moves()
                && cluster.keyspaces().values().stream()
                        .anyMatch(keyspace -> carry.nodes().stream().anyMatch(keyspace.strays()::containsKey));
        return new Followed(amongStrays ? new Reworded(write, Carriage::doubted) : write.get(), end);
    }

    /** Before it departs, a row is in the indexes of a node whose strays may be out of date. */
    private static SqlError doubted(SqlError error) {
        if (!error.state().equals(SqlState.UNIQUE_VIOLATION) && !error.state().equals(SqlState.EXCLUSION_VIOLATION)) {
            return error;
        }
        return SqlError.refusal(
                "while rows are moving, cannot tell whether a new key is taken or meets an old copy: "
                        + error.getMessage(),
                "Delete the row and insert it again, or try again when cleave.moves shows that the moves have ended.");
    }
}
