package dev.cleave.plan.read;

import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Rights;
import dev.cleave.plan.StrayFilter;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.WithQuery;
import dev.cleave.plan.exchange.Piece;
import dev.cleave.plan.keys.Scan;
import dev.cleave.sql.Query;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Streams a UNION ALL whose sides can each be divided among the nodes, though by different scans. */
public final class UnionAll {
    private UnionAll() {}

    public static @Nullable Plan plan(Analysis analysis, Query tree, Bindings bindings) {
        if (!(tree instanceof Query.SetOperation union)
                || union.kind() != Query.SetOperation.Kind.UNION
                || !union.all()
                || !union.tail().span().isEmpty()
                || analysis.footprint.needsHome()
                || !analysis.footprint.indivisibles.isEmpty()) {
            return null;
        }
        Set<String> needed = new HashSet<>();
        for (Query operand : union.operands()) {
            Piece side = analysis.statement.pieceOf(operand);
            Scan anchor = Scan.anchor(side.rows().drivers(), side.scans());
            if (anchor == null
                    || (side.block() != null && side.block().sortedInput)
                    || !side.mentions().stream().allMatch(WithQuery::isAsGoodAsSubquery)
                    || !(operand instanceof Query.Select select
                            && select.tail().span().isEmpty())) {
                return null;
            }
            needed.addAll(anchor.nodes(analysis.context.cluster(), bindings));
        }
        List<String> nodes = analysis.context.cluster().nodes().stream()
                .filter(needed::contains)
                .toList();
        Rights rights = new Rights(analysis.context);
        return rights.guard(new Plan.Scatter(
                StrayFilter.tasks(analysis, nodes, analysis.edit(bindings).apply(), rights)));
    }
}
