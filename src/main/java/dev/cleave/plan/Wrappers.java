package dev.cleave.plan;

import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Site;
import dev.cleave.plan.exchange.Gather;
import dev.cleave.plan.reach.Reach;
import dev.cleave.plan.reach.RoutedCalls;
import dev.cleave.sql.Statement;

/** Routes CALL, and the other statements that run on home unless they must not. */
public final class Wrappers {
    private Wrappers() {}

    static Routing call(Statement.Call call, Context context) {
        Analysis analysis = Analysis.of(call.text(), call.call(), context);
        if (analysis.calls.isEmpty()) {
            return onHome(analysis);
        }
        return new Routed(analysis, bindings -> {
            throw RoutedCalls.misplaced(analysis.calls.get(0), analysis);
        });
    }

    /** Text that the parser could not read. */
    static Routing unknown(Statement statement, Context context) {
        Analysis analysis = new Analysis(new Reach(), Site.statement(context), statement.text());
        analysis.reach.dynamicSql(analysis.site);
        if (context.cluster().nodes().size() > 1) {
            analysis.footprint.refuse("cannot read this statement", "Try another way to write it.");
        }
        return onHome(analysis);
    }

    public static Routing onHome(Analysis analysis) {
        analysis.footprint.homeNeeds.add("the statement");
        return new Routed(analysis, bindings -> Gather.plan(analysis, bindings));
    }
}
