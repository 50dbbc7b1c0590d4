package dev.cleave.plan.bind;

import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Span;
import dev.cleave.sql.Syntax;

/** Tells which subqueries PostgreSQL runs only if it comes to need their values, so that their errors may never show. */
final class Laziness {
    private Laziness() {}

    /** An IN or EXISTS that every row must pass is a join, which has no promised order. */
    static boolean maySkip(Expr.Subquery subquery, Block block) {
        Query.Select select = block.select;
        Query around = select != null ? select : block.write;
        if (around != null && guards(around, subquery.span())) {
            return true;
        }
        boolean isValue = subquery.kind() == Expr.Subquery.Kind.SCALAR
                || subquery.kind() == Expr.Subquery.Kind.ARRAY
                || block.afterGrouping;
        return isValue && !(block.outermost && select != null && isOneRow(select));
    }

    private static boolean isOneRow(Query.Select select) {
        return !select.from().isPresent()
                && !select.where().isPresent()
                && !select.having().isPresent()
                && select.tail().span().isEmpty();
    }

    /** Whether the place stands under a CASE, a COALESCE or an OR, or under an AND that gives a value. */
    private static boolean guards(Syntax node, Span place) {
        return node.span().contains(place)
                && ((node instanceof Expr.Other other && other.form() == Expr.Other.Form.CASE)
                        || (node instanceof Expr.Call call && call.name().last().equals("coalesce"))
                        || isOperator(node, "OR")
                        || (node instanceof Query.Item item && isOperator(item.value(), "AND"))
                        || node.children().stream().anyMatch(child -> guards(child, place)));
    }

    private static boolean isOperator(Syntax node, String name) {
        return node instanceof Expr.Operator operator && operator.name().equals(name);
    }
}
