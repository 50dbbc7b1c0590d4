package dev.cleave.plan.write;

import dev.cleave.error.SqlError;
import dev.cleave.model.Relation;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.keys.Scan;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.List;

/** Makes a write reckon with rows whose new keys lie on other nodes: its own, and those of concurrent transactions. */
public final class KeyChanges {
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
        return moves || !watched.isEmpty()
                ? new Plan.Carry(write, nodes, watched, moves ? Plan.Carry.Kind.MOVES : Plan.Carry.Kind.WRITES)
                : write;
    }

    /** A read that locks rows must not miss one either, unless it would skip it for being locked. */
    public static Plan aroundLocks(Analysis analysis, Query tree, Bindings bindings, Plan read) {
        List<Scan> locked = analysis.references.stream()
                .filter(table -> table.locked)
                .flatMap(table -> table.scans.stream())
                .toList();
        List<String> nodes = locked.stream()
                .flatMap(scan -> scan.nodes(analysis.context.cluster(), bindings).stream())
                .distinct()
                .toList();
        List<String> watched =
                locked.stream().map(scan -> nameOf(scan.table)).distinct().toList();
        return nodes.size() > 1 && !skipsAllLocked(tree)
                ? new Plan.Carry(read, nodes, watched, Plan.Carry.Kind.LOCKS)
                : read;
    }

    private static boolean skipsAllLocked(Query tree) {
        List<Query.Tail> clauses = new ArrayList<>();
        tree.walk(node -> {
            if (node instanceof Query.Read read && read.tail().locking().isPresent()) {
                clauses.add(read.tail());
            }
        });
        return !clauses.isEmpty() && clauses.stream().allMatch(Query.Tail::skipsLocked);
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
