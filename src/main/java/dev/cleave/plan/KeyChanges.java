package dev.cleave.plan;

import dev.cleave.error.SqlError;
import dev.cleave.model.Relation;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Write;
import java.util.List;

/** Makes a write reckon with rows whose new keys lie on other nodes: its own, and those of concurrent transactions. */
final class KeyChanges {
    private KeyChanges() {}

    static Plan scatter(Analysis analysis, List<Plan.Task> tasks) {
        return around(analysis, tasks, tasks.size() == 1 ? tasks.get(0) : new Plan.Scatter(tasks));
    }

    /** @param write runs the tasks, each of which writes only rows that its node owns, though perhaps to other keys */
    static Plan around(Analysis analysis, List<Plan.Task> tasks, Plan write) {
        return around(analysis, tasks, write, mayMove(analysis));
    }

    static Plan around(Analysis analysis, List<Plan.Task> tasks, Plan write, boolean moves) {
        String looker = analysis.footprint.looksBesideRow;
        if (moves && looker != null) {
            throw SqlError.refusal(
                    "a row may get a key of another node, but " + looker
                            + " would look for rows of that key on this one",
                    "Delete the row and insert it again, in one transaction.");
        }
        List<String> nodes = tasks.stream().map(Plan.Task::node).distinct().toList();
        List<String> watched = nodes.size() == 1 ? List.of() : changedTables(analysis);
        return moves || !watched.isEmpty() ? new Plan.Carry(write, nodes, watched, moves) : write;
    }

    /** A new key that is the key of a row at hand is on that row's node. */
    static boolean mayMove(Analysis analysis) {
        return analysis.arrivals.stream()
                .anyMatch(arrival -> arrival.followed().stream().noneMatch(analysis.scans::contains));
    }

    private static List<String> changedTables(Analysis analysis) {
        return analysis.references.stream()
                .filter(table -> table.writtenBy != null && !(table.writtenBy instanceof Write.Insert))
                .flatMap(table -> table.scans.stream().limit(1))
                .map(scan -> nameOf(scan.table))
                .distinct()
                .toList();
    }

    private static String nameOf(Relation table) {
        return Quote.qualified(table.schema(), table.name());
    }
}
