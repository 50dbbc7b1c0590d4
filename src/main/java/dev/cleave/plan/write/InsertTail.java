package dev.cleave.plan.write;

import dev.cleave.plan.Plan;
import dev.cleave.plan.Rewritten;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Insertion;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.exchange.Exchange;
import dev.cleave.sql.From;
import dev.cleave.sql.Query;
import dev.cleave.sql.Span;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The tables that an INSERT reads in ON CONFLICT and RETURNING. Each node would read them as the INSERT comes to it, so
 * they are read ahead, at the moment of its source.
 */
final class InsertTail {
    private InsertTail() {}

    /** Null if there are none, or if one node runs all that reads. */
    static @Nullable Plan readAhead(Rewritten statement) {
        Analysis analysis = statement.analysis();
        Insertion insertion = analysis.insertion;
        if (insertion == null
                || analysis.writes > 1
                || insertion.target().scan() == null
                || insertion.target().isRedirected()
                || !(statement.tree() instanceof Write.Insert insert)) {
            return null;
        }
        List<Span> tail = tailOf(insert);
        List<Reference> read = analysis.statement.references.stream()
                .filter(Exchange::mayChangeMeanwhile)
                .toList();
        List<Reference> late = read.stream()
                .filter(table -> tail.stream().anyMatch(part -> part.contains(table.syntax.span())))
                .toList();
        if (late.isEmpty()
                || (insertion.rows().size() == 1 && late.size() == read.size())
                || RowSplit.fallsOnOneNode(analysis, insertion, statement.bindings())) {
            return null;
        }
        return Exchange.ahead(analysis, statement.bindings(), late::contains, Rewritten::plan);
    }

    /** With the whole WITH clause, if any of its queries is named there. */
    private static List<Span> tailOf(Write.Insert insert) {
        Span tail = new Span(insert.sourceSpan().end(), insert.span().end());
        List<Span> parts = new ArrayList<>(List.of(tail));
        Query.With with = insert.with();
        insert.walk(node -> {
            if (with != null
                    && node instanceof From.Table table
                    && tail.contains(table.span())
                    && with.queries().stream()
                            .anyMatch(cte -> cte.name().equals(table.name().last()))) {
                parts.add(with.span());
            }
        });
        return parts;
    }
}
