package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlError;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import java.util.List;

/** Shipped rows have no primary key, so the columns that depended on one must be grouped by. */
final class DependentColumns {
    private DependentColumns() {}

    static void groupBy(Block block, List<Reference> replaced, Splice sql, Context context) {
        int end = requireNonNull(block.select).groupBy().span().end();
        for (Field field : block.dependentFields()) {
            if (replaced.contains(requireNonNull(field.reference()))) {
                requireGroupable(field, context);
                sql.insert(end, ", " + requireNonNull(field.reference()).qualified(field));
            }
        }
        for (Reference table : block.dependentRows()) {
            if (replaced.contains(table)) {
                table.fields.forEach(field -> requireGroupable(field, context));
                sql.insert(end, ", " + Quote.identifier(table.syntax.exposedName()) + ".*");
            }
        }
    }

    private static void requireGroupable(Field field, Context context) {
        if (!Cargo.canGroup(field.type(), context.schema())) {
            throw SqlError.refusal(
                    "cannot group rows from several nodes by a primary key and keep "
                            + Footprint.the("column", requireNonNull(field.name())) + ", whose type has no equality",
                    "Group in a subquery, and join the table to that for its other columns.");
        }
    }
}
