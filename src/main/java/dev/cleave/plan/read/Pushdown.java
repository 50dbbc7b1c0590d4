package dev.cleave.plan.read;

import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Rewritten;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.exchange.Gather;
import dev.cleave.sql.Query;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The ways to run a read whose joins are all co-located, cheapest first. */
public final class Pushdown {
    private Pushdown() {}

    /** Null if the nodes cannot join and filter by themselves. */
    public static @Nullable Plan plan(Analysis analysis, Query tree, Bindings bindings) {
        String simpler = analysis.footprint.needsHome() ? null : AsSelect.sql(analysis, tree, bindings);
        if (simpler != null) {
            Rewritten read = Rewritten.of(simpler, analysis.context, bindings);
            return plan(read.analysis(), read.tree(), bindings);
        }
        Block block = analysis.block;
        if (!(tree instanceof Query.Select select) || block == null) {
            return null;
        }
        LimitedWrites writes = new LimitedWrites(analysis, select);
        if (writes.needOneNode()) {
            return null;
        }
        Supplier<Plan> gather = () -> Gather.plan(analysis, bindings);
        Supplier<@Nullable Plan> joined =
                () -> new JoinedRows(new TwoSteps(analysis, select, block, bindings)).plan(gather);
        Plan plan = new ScatterRead(analysis, select, block, bindings).plan();
        if (plan != null) {
            writes.refuseScatter();
            return plan;
        }
        plan = new PartialAggregates(new TwoSteps(analysis, select, block, bindings))
                .plan(() -> Objects.requireNonNullElseGet(joined.get(), gather));
        return plan != null ? plan : joined.get();
    }
}
