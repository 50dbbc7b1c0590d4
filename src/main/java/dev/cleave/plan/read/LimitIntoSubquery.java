package dev.cleave.plan.read;

import dev.cleave.plan.Bindings;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.sql.Clause;
import dev.cleave.sql.Expr;
import dev.cleave.sql.From;
import dev.cleave.sql.Query;
import dev.cleave.sql.Splice;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * PostgreSQL locks a subquery's rows only as the outer query asks for them. If that does nothing but pick columns, its LIMIT
 * may as well stand inside, where {@link LockedPage} sees it.
 */
public final class LimitIntoSubquery {
    private LimitIntoSubquery() {}

    /** Null if the query is of another form. */
    public static @Nullable String sql(Analysis analysis, Query tree, Bindings bindings) {
        if (!(tree instanceof Query.Select outer
                && onlyPicksAndLimits(outer)
                && outer.from().item() instanceof From.Derived derived
                && derived.query() instanceof Query.Select inner
                && sortsAndLocksAll(inner.tail()))) {
            return null;
        }
        Splice text = analysis.edit(bindings);
        String page = text.apply(outer.tail().span());
        return text.replace(outer.tail().span(), "")
                .insert(inner.span().end(), " " + page)
                .apply();
    }

    private static boolean onlyPicksAndLimits(Query.Select select) {
        Query.Tail tail = select.tail();
        return tail.limit().isPresent()
                && !tail.withTies()
                && select.from().items().size() == 1
                && select.items().items().stream().allMatch(item -> item.value() instanceof Expr.Column)
                && Stream.of(
                                select.distinct(),
                                select.where(),
                                select.groupBy(),
                                select.having(),
                                tail.orderBy(),
                                tail.locking())
                        .noneMatch(Clause::isPresent);
    }

    private static boolean sortsAndLocksAll(Query.Tail tail) {
        return tail.orderBy().isPresent()
                && tail.locking().isPresent()
                && !tail.limit().isPresent()
                && !tail.offset().isPresent();
    }
}
