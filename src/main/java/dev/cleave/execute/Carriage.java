package dev.cleave.execute;

import dev.cleave.capture.Departures;
import dev.cleave.capture.Departures.Hop;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.execute.rows.Followed;
import dev.cleave.execute.rows.Reworded;
import dev.cleave.execute.rows.Rows;
import dev.cleave.model.Cluster;
import dev.cleave.plan.Plan;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** Runs a {@link Plan.Carry}. */
final class Carriage {
    private Carriage() {}

    static Rows open(Context context, Cluster cluster, Plan.Carry carry, Supplier<Rows> write) {
        List<String> watchedNodes = carry.watched().isEmpty() ? List.of() : carry.nodes();
        Runnable check = Departures.watch(context.transaction(), watchedNodes, carry.watched());
        if (!carry.moves()) {
            // A write has ended with its first piece, but a read locks rows for as long as it is fetched.
            Rows rows = write.get();
            return carry.kind() == Plan.Carry.Kind.LOCKS
                    ? Followed.afterEachPiece(rows, check)
                    : new Followed(rows, check);
        }
        Supplier<Set<Hop>> send = context.services().departures().allow(context.transaction(), cluster, carry.nodes());
        boolean amongStrays = cluster.keyspaces().values().stream()
                .anyMatch(keyspace -> carry.nodes().stream().anyMatch(keyspace.strays()::containsKey));
        return new Followed(amongStrays ? new Reworded(write, Carriage::doubted) : write.get(), () -> {
            check.run();
            context.returns().note(send.get());
        });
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
