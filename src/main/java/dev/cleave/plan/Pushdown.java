package dev.cleave.plan;

import dev.cleave.sql.Query;
import dev.cleave.sql.Splice;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The ways to run a read whose joins are all co-located, cheapest first. */
final class Pushdown {
    private Pushdown() {}

    static @Nullable Plan plan(Rewritten read) {
        return plan(read.analysis(), read.tree(), read.bindings());
    }

    /** Null if the nodes cannot join and filter by themselves. */
    static @Nullable Plan plan(Analysis analysis, Query tree, Bindings bindings) {
        Block block = analysis.block;
        if (tree instanceof Query.SetOperation operation) {
            return SetOperations.plan(analysis, operation, bindings);
        }
        if (!(tree instanceof Query.Select select) || block == null) {
            return null;
        }
        if (block.innerOrder != null) {
            Splice text = analysis.edit(bindings)
                    .insert(select.tail().orderBy().span().end(), block.innerOrder);
            return plan(Rewritten.of(text.apply(), analysis.context, bindings));
        }
        Supplier<Plan> gather = () -> Gather.plan(analysis, bindings);
        Supplier<@Nullable Plan> joined =
                () -> new JoinedRows(new TwoSteps(analysis, select, block, bindings)).plan(gather);
        Plan plan = new ScatterRead(analysis, select, block, bindings).plan();
        if (plan == null) {
            plan = new PartialAggregates(new TwoSteps(analysis, select, block, bindings))
                    .plan(() -> Objects.requireNonNullElseGet(joined.get(), gather));
        }
        return plan != null ? plan : joined.get();
    }
}
