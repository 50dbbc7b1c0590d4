package dev.cleave.plan.bind;

import dev.cleave.sql.ColumnNames;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Binds GROUP BY, with its grouping sets. */
final class GroupBinder {
    private final Binder binder;
    private final Query.Select select;
    private final Frame frame;
    private final Block block;

    GroupBinder(Binder binder, Query.Select select, Frame frame) {
        this.binder = binder;
        this.select = select;
        this.frame = frame;
        this.block = frame.block();
    }

    void bind() {
        block.groupFields.addAll(bindAll(select.groupBy().items()));
    }

    private List<Field> bindAll(List<Expr> items) {
        List<Field> fields = new ArrayList<>();
        items.forEach(item -> fields.addAll(bind(item)));
        return fields;
    }

    /** Gives the fields that are in every set which the item stands for. */
    private List<Field> bind(Expr item) {
        if (item instanceof Expr.Row row
                && binder.fragment.text.charAt(row.span().start()) == '(') {
            return bindAll(row.fields());
        } else if (item instanceof Expr.Other set && set.form() == Expr.Other.Form.GROUPING_SET) {
            block.hasGroupingSets = true;
            List<List<Field>> parts = set.parts().stream().map(this::bind).toList();
            return set.label().equals("sets") ? common(parts) : List.of();
        }
        Expr value = meaning(item);
        if (value == null) {
            block.unclearGrouping = true;
            binder.expressions.bind(item, frame);
            return List.of();
        }
        // An item of the select list is bound with that list. Only a plain column is of interest before then.
        if (value.equals(item) || (value instanceof Expr.Column column && !column.star())) {
            binder.expressions.bind(value, frame);
        }
        block.groups.add(new Block.Group(item, value));
        return List.of(binder.analysis.valueOf(value));
    }

    private static List<Field> common(List<List<Field>> sets) {
        return sets.get(0).stream()
                .filter(field -> sets.stream().allMatch(set -> set.contains(field)))
                .toList();
    }

    /** In GROUP BY a name means an input column if there is one. Null if the meaning is in doubt. */
    private @Nullable Expr meaning(Expr item) {
        List<Query.Item> items = select.items().items();
        int position = OutputColumns.position(item);
        if (position > 0) {
            boolean known = position <= items.size()
                    && items.subList(0, position).stream()
                            .map(Query.Item::value)
                            .noneMatch(ExpressionBinder::expands);
            return known ? items.get(position - 1).value() : null;
        }
        String name = OutputColumns.bareName(item);
        if (name == null || frame.column(name) != null) {
            return item;
        }
        for (Query.Item output : items) {
            if (name.equals(ColumnNames.of(output))) {
                return frame.isOpen() && !name.equals(OutputColumns.bareName(output.value())) ? null : output.value();
            }
        }
        return item;
    }
}
