package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;

import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.bind.Fingerprints;
import dev.cleave.plan.bind.Fragment;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Syntax;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * PostgreSQL matches GROUP BY, DISTINCT and ORDER BY with the select list by comparing expressions. So a subquery that they
 * repeat must stay the same in each place, although its tables may have been shipped or filtered in different ways.
 */
public final class RepeatedSubqueries {
    private RepeatedSubqueries() {}

    /** Gives all copies one text, once their tables have been edited. */
    public static void unify(Analysis analysis, Fragment fragment, Splice sql) {
        unify(analysis, fragment, sql, block -> {});
    }

    /** Likewise, with further edits to each query that groups, which the copies around it take along. */
    static void unify(Analysis analysis, Fragment fragment, Splice sql, Consumer<Block> then) {
        Fingerprints fingerprints = new Fingerprints(analysis, fragment.text);
        for (int i = fragment.groupings.size() - 1; i >= 0; i--) {
            unify(fragment.groupings.get(i), fingerprints, sql);
            then.accept(fragment.groupings.get(i));
        }
    }

    private static void unify(Block block, Fingerprints fingerprints, Splice sql) {
        Query.Select select = requireNonNull(block.select);
        List<Expr.Subquery> keys = subqueries(Stream.of(
                        block.groups.stream().map(Block.Group::value).toList(),
                        select.distinct().items(),
                        select.tail().orderBy().items()))
                .toList();
        Map<String, Expr.Subquery> models = new HashMap<>();
        keys.forEach(key -> models.putIfAbsent(fingerprints.of(key, block), key));
        Stream<Expr.Subquery> others = subqueries(Stream.of(
                select.items().items(),
                select.having().items(),
                select.windows().items()));
        Stream.concat(keys.stream(), others).forEach(subquery -> {
            Expr.Subquery model = models.getOrDefault(fingerprints.of(subquery, block), subquery);
            if (!model.span().equals(subquery.span())) {
                sql.replace(subquery.span(), sql.apply(model.span()));
            }
        });
    }

    private static Stream<Expr.Subquery> subqueries(Stream<List<? extends Syntax>> clauses) {
        return clauses.flatMap(List::stream)
                .flatMap(node -> node instanceof Expr.Subquery subquery
                        ? Stream.of(subquery)
                        : subqueries(Stream.of(node.children())));
    }
}
