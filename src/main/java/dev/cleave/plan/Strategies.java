package dev.cleave.plan;

import dev.cleave.sql.Query;

/** The ways to run DML that one node cannot answer, cheapest first. */
final class Strategies {
    private Strategies() {}

    static Routing of(Analysis analysis, Query tree) {
        return new Routed(
                analysis,
                bindings -> analysis.writes == 0
                        ? KeyChanges.aroundLocks(analysis, tree, bindings, read(analysis, tree, bindings))
                        : WriteStrategies.plan(new Rewritten(analysis, tree, bindings)));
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
}
