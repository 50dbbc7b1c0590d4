package dev.cleave.plan.exchange;

import dev.cleave.error.SqlError;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import java.util.List;

/**
 * The plan that any read has: the rows of each spread table, or the results of pieces, come to one node, usually home,
 * which runs the client's own text over them.
 */
public final class Gather {
    private Gather() {}

    public static Plan plan(Analysis analysis, Bindings bindings) {
        if (!analysis.footprint.settings.isEmpty()) {
            throw SqlError.refusal(
                    "a statement that changes a setting cannot read several nodes",
                    "Call set_config in a statement of its own.");
        }
        return Exchange.ship(List.of(Layout.atOneMoment(analysis, bindings, Aim.GATHER)), Gather::finish);
    }

    static Plan finish(Shipping shipping) {
        Layout layout = shipping.layout;
        Analysis analysis = layout.analysis;
        String node = analysis.finisher(analysis.scans.stream()
                .flatMap(scan -> scan.nodes(analysis.context.cluster(), layout.bindings).stream())
                .toList());
        return shipping.before(new Plan.Task(node, shipping.sql));
    }
}
