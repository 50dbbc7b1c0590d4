package dev.cleave.plan.write;

import dev.cleave.model.Cluster;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Rewritten;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.exchange.Exchange;
import java.util.List;
import java.util.function.Function;

/**
 * The plan for new rows that cannot be dealt out first. Home, which has the sequences and the plain tables, runs the whole
 * statement once, and the rows that it does not own are carried away.
 */
final class InsertOnHome {
    private InsertOnHome() {}

    /** Home could neither find a conflict with another node's rows, nor show those to a trigger. */
    static boolean fits(Analysis analysis) {
        return (analysis.insertion == null || analysis.insertion.syntax().onConflict() == null)
                && analysis.footprint.looksBesideRow == null;
    }

    static Plan plan(Analysis analysis, Bindings bindings) {
        return prepare(
                analysis,
                bindings,
                rest -> new Plan.Carry(task(rest), List.of(Cluster.HOME), List.of(), Plan.Carry.Kind.MOVES));
    }

    /** Brings home all that the statement reads. */
    static Plan prepare(Analysis analysis, Bindings bindings, Function<Rewritten, Plan> then) {
        return Exchange.ahead(analysis, bindings, table -> !table.written && !table.scans.isEmpty(), then);
    }

    static Plan.Task task(Rewritten prepared) {
        return new Plan.Task(
                Cluster.HOME, prepared.analysis().edit(prepared.bindings()).apply());
    }
}
