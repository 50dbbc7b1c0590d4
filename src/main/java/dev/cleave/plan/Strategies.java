package dev.cleave.plan;

import dev.cleave.error.SqlError;
import dev.cleave.model.Relation.Event;
import dev.cleave.sql.Query;
import dev.cleave.sql.Write;

/** The ways to run DML that one node cannot answer, cheapest first. */
final class Strategies {
    private Strategies() {}

    static Routing of(Analysis analysis, Query tree) {
        return new Routed(
                analysis,
                bindings -> analysis.writes == 0 ? read(analysis, tree, bindings) : write(analysis, tree, bindings));
    }

    private static Plan read(Analysis analysis, Query tree, Bindings bindings) {
        Plan plan = Pushdown.plan(analysis, tree, bindings);
        if (plan == null) {
            plan = UnionAll.plan(analysis, tree, bindings);
        }
        return plan != null ? plan : Exchange.read(analysis, bindings);
    }

    /** A read to whose anchor all else has been shipped. */
    static Plan colocated(Analysis analysis, Query tree, Bindings bindings) {
        Plan plan = Pushdown.plan(analysis, tree, bindings);
        return plan != null ? plan : Gather.plan(analysis, bindings);
    }

    private static Plan write(Analysis analysis, Query tree, Bindings bindings) {
        if (analysis.references.stream().noneMatch(table -> table.written && !table.scans.isEmpty())) {
            return Gather.plan(analysis, bindings);
        }
        if (analysis.writes > 1 || !(tree instanceof Write)) {
            throw SqlError.refusal(
                    "a WITH query that writes is supported only when the whole statement runs on one node",
                    "Restrict every sharded table to one key, or send the writes as separate statements in a transaction.");
        }
        Scan anchor = analysis.anchor(analysis.drivers);
        if (anchor != null) {
            return analysis.divide(anchor, bindings, analysis.edit(bindings).apply(), Plan.Scatter::new);
        }
        Insertion insertion = analysis.insertion;
        if (insertion == null
                || insertion.target().scan() == null
                || insertion.target().isRedirected(Event.INSERT)) {
            throw refusal(analysis);
        }
        Plan split = RowSplit.byOwnKeys(analysis, insertion, bindings);
        return split != null ? split : new Relay(analysis, insertion, bindings).plan();
    }

    /** Says why a write cannot be divided among the nodes. */
    static SqlError refusal(Analysis analysis) {
        Footprint footprint = analysis.footprint;
        if (analysis.changesKey) {
            return SqlError.refusal(
                    "changing the shard key of a row is not supported, as the row may have to move to another node",
                    "Delete the row and insert it again, in one transaction.");
        } else if (footprint.needsHome()) {
            return SqlError.refusal(
                    "a write to rows that are not on home cannot use " + footprint.homeNeeds.get(0),
                    "Replicate a table that is only read, with cleave.replicate_table, or split the statement in two.");
        } else if (!footprint.indivisibles.isEmpty()) {
            return SqlError.refusal(
                    "a write on several nodes cannot involve " + footprint.indivisibles.get(0),
                    "Restrict the statement to one key.");
        }
        return SqlError.refusal(
                "a write to a sharded table cannot depend on rows of other nodes",
                "Join sharded tables on their keys, or read the values first and write them with a second statement.");
    }
}
