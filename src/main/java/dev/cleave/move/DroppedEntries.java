package dev.cleave.move;

import static dev.cleave.model.Cluster.HOME;
import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Deletes from the global indexes the entries of the rows that a drop has hidden. */
final class DroppedEntries {
    private DroppedEntries() {}

    static void delete(Term term, Leg leg) {
        String query = "SELECT node, command FROM cleave.dropped_entries(%d)".formatted(leg.number());
        if (term.outside(HOME).value(query) == null) {
            return;
        }
        // Waits for DDL that began to fill an index before the rows were hidden.
        term.on(HOME).run("LOCK cleave.schema_lock IN EXCLUSIVE MODE");
        term.transact(HOME, home -> {
            // Keeps the entries from changing hands.
            home.run("LOCK cleave.schema_lock IN ROW SHARE MODE");
            for (List<@Nullable String> row : home.rows(query)) {
                // As a client's, the deletes are logged for the entries that are on their way to another node.
                term.on(requireNonNull(row.get(0))).run("SET LOCAL cleave.mover = off; " + row.get(1));
            }
            return leg;
        });
    }
}
