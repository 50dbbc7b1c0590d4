package dev.cleave.plan.exchange;

import dev.cleave.plan.bind.Binder;
import dev.cleave.plan.bind.Extent;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Frame;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Learns from one condition that every row must pass, once it is bound, which rows of each table need not be shipped. */
public record Matches(Binder binder, Frame frame, Extent droppable) {
    public void learn(Expr condition) {
        if (condition instanceof Expr.Subquery exists) {
            semiJoin(exists);
        } else if (condition instanceof Expr.Operator operator) {
            List<Expr> operands = operator.operands();
            Expr last = operands.get(operands.size() - 1);
            switch (operator.name()) {
                case "NOT" -> semiJoin(last);
                case "OR" ->
                    binder.analysis.referencesIn(droppable).stream()
                            .filter(table -> !table.nullable && !table.filters.contains(condition))
                            .forEach(table -> table.alternatives.add(condition));
                case "=" -> {
                    if (operands.size() == 2) {
                        equal(operands.get(0), last);
                    }
                }
                case "IN", "= ANY" -> {
                    if (last instanceof Expr.Subquery rows && rows.kind() == Expr.Subquery.Kind.ROWS) {
                        among(operands.get(0), binder.fragment.pieceOf(rows.query()));
                    }
                }
                default -> {}
            }
        }
    }

    private void equal(Expr left, Expr right) {
        if (left instanceof Expr.Column && right instanceof Expr.Column) {
            Field one = binder.analysis.valueOf(left);
            Field other = binder.analysis.valueOf(right);
            note(one, other, ifOuter(right), droppable);
            note(other, one, ifOuter(left), droppable);
        }
    }

    private void among(Expr value, Piece subquery) {
        if (value instanceof Expr.Column
                && subquery.query() instanceof Query.Select select
                && select.items().items().size() == 1
                && select.items().items().get(0).value() instanceof Expr.Column item) {
            Field outer = binder.analysis.valueOf(value);
            Field inner = binder.analysis.valueOf(item);
            note(outer, inner, null, droppable);
            if (subquery.isRowByRow()) {
                note(inner, outer, null, subquery.extent());
            }
        }
    }

    /** PostgreSQL turns such a subquery into a join, and hashes its tables. */
    private void semiJoin(Expr condition) {
        if (condition instanceof Expr.Subquery exists && exists.kind() == Expr.Subquery.Kind.EXISTS) {
            Piece piece = binder.fragment.pieceOf(exists.query());
            binder.analysis.referencesIn(piece.extent()).stream()
                    .filter(table -> piece.isRowByRow() && table.block == piece.block())
                    .forEach(table -> table.semiJoined = true);
        }
    }

    private @Nullable Expr ifOuter(Expr column) {
        Frame.Resolved resolved = frame.block().correlated ? frame.resolve((Expr.Column) column) : null;
        return resolved != null && resolved.block() != frame.block() ? column : null;
    }

    private void note(Field own, Field other, @Nullable Expr outer, Extent extent) {
        Match.note(own, other, outer, extent, binder.analysis.context);
    }
}
