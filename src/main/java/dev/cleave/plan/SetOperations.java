package dev.cleave.plan;

import dev.cleave.sql.Query;
import dev.cleave.sql.Span;
import dev.cleave.sql.Splice;
import org.jspecify.annotations.Nullable;

/** Plans an outermost set operation as a SELECT from it, which then has its ORDER BY and LIMIT. */
final class SetOperations {
    private SetOperations() {}

    static @Nullable Plan plan(Analysis analysis, Query.SetOperation operation, Bindings bindings) {
        if (analysis.footprint.needsHome()) {
            return null;
        }
        Splice text = analysis.edit(bindings);
        Query.With with = operation.with();
        Span tail = operation.tail().span();
        Span operands = new Span(
                with == null ? operation.span().start() : with.span().end(),
                tail.isEmpty() ? operation.span().end() : tail.start());
        String sql = (with == null ? "" : text.apply(with.span())) + " SELECT * FROM (" + text.apply(operands)
                + ") AS operands " + text.apply(tail);
        return Pushdown.plan(Rewritten.of(sql, analysis.context, bindings));
    }
}
