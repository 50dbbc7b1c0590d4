package dev.cleave.plan;

import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.exchange.Exchange;
import dev.cleave.plan.exchange.Gather;
import dev.cleave.plan.read.LimitIntoSubquery;
import dev.cleave.plan.read.LockedJoin;
import dev.cleave.plan.read.Pushdown;
import dev.cleave.plan.read.UnionAll;
import dev.cleave.plan.write.KeyChanges;
import dev.cleave.plan.write.WriteStrategies;
import dev.cleave.sql.Query;
import java.util.function.Supplier;

/** The ways to run DML that one node cannot answer, cheapest first. */
public final class Strategies {
    private Strategies() {}

    public static Routing of(Analysis analysis, Query tree) {
        return new Routed(
                analysis,
                bindings -> analysis.writes == 0
                        ? KeyChanges.aroundLocks(analysis, tree, bindings, read(analysis, tree, bindings))
                        : WriteStrategies.plan(new Rewritten(analysis, tree, bindings)));
    }

    private static Plan read(Analysis analysis, Query tree, Bindings bindings) {
        String limitedInside = LimitIntoSubquery.sql(analysis, tree, bindings);
        if (limitedInside != null) {
            Rewritten same = Rewritten.of(limitedInside, analysis.context, bindings);
            return read(same.analysis(), same.tree(), bindings);
        }
        Supplier<Plan> atOnce = () -> atOnce(analysis, tree, bindings);
        Plan picked = LockedJoin.plan(analysis, tree, bindings, false, atOnce);
        return picked != null ? picked : atOnce.get();
    }

    private static Plan atOnce(Analysis analysis, Query tree, Bindings bindings) {
        Supplier<Plan> exchange = () -> Exchange.read(analysis, bindings);
        Plan plan = Pushdown.plan(analysis, tree, bindings);
        if (plan == null) {
            plan = UnionAll.plan(analysis, tree, bindings);
        }
        if (plan == null) {
            plan = LockedJoin.plan(analysis, tree, bindings, true, exchange);
        }
        return plan != null ? plan : exchange.get();
    }

    /** A read to whose anchor all else has been shipped. */
    public static Plan colocated(Analysis analysis, Query tree, Bindings bindings) {
        Plan plan = Pushdown.plan(analysis, tree, bindings);
        return plan != null ? plan : Gather.plan(analysis, bindings);
    }
}
