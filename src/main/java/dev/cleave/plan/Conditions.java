package dev.cleave.plan;

import dev.cleave.sql.Expr;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Learns from WHERE and ON which keys matter. Only equalities count, and only where a row that fails them is certain to
 * be dropped.
 */
final class Conditions {
    private record Pinned(Scan scan, Pin pin) {}

    private final Binder binder;
    private final Analysis analysis;

    Conditions(Binder binder) {
        this.binder = binder;
        this.analysis = binder.analysis;
    }

    /** @param droppable the part of the statement whose rows are dropped if they fail the condition */
    void apply(Expr condition, Frame frame, Extent droppable) {
        if (condition instanceof Expr.Operator and && and.name().equals("AND")) {
            and.operands().forEach(operand -> apply(operand, frame, droppable));
            return;
        }
        Reference table = binder.expressions.bindFilter(condition, frame);
        if (table != null && droppable.contains(table.position) && !table.nullable) {
            table.filters.add(condition);
        }
        for (Pinned pinned : implied(condition, droppable, true)) {
            pinned.scan().pin(pinned.pin());
        }
    }

    /** As USING does. */
    void equate(Field left, Field right, Extent droppable) {
        for (Pinned pinned : equal(left, right, droppable, true)) {
            pinned.scan().pin(pinned.pin());
        }
    }

    /** @param certain whether every row must pass this condition, and not just it or another */
    private List<Pinned> implied(Expr condition, Extent droppable, boolean certain) {
        if (!(condition instanceof Expr.Operator operator)
                || operator.operands().size() < 2) {
            return List.of();
        }
        List<Expr> operands = operator.operands();
        Expr left = operands.get(0);
        Expr right = operands.get(1);
        boolean subquery = right instanceof Expr.Subquery rows && rows.kind() == Expr.Subquery.Kind.ROWS;
        return switch (operator.name()) {
            case "AND" ->
                operands.stream()
                        .flatMap(operand -> implied(operand, droppable, certain).stream())
                        .toList();
            case "OR" -> either(operands, operand -> implied(operand, droppable, false));
            case "=", "pg_catalog.=" -> operands.size() == 2 ? equal(left, right, droppable, certain) : List.of();
            case "IN" ->
                subquery
                        ? among(left, (Expr.Subquery) right, droppable, certain)
                        : either(operands.subList(1, operands.size()), item -> equal(left, item, droppable, false));
            case "= ANY" ->
                subquery
                        ? among(left, (Expr.Subquery) right, droppable, certain)
                        : pins(analysis.valueOf(left), droppable, reader -> reader.elements(right));
            default -> List.of();
        };
    }

    /** A scan is pinned by alternatives only if each of them pins it. */
    private static List<Pinned> either(List<Expr> alternatives, Function<Expr, List<Pinned>> implications) {
        Map<Scan, List<Pin>> options = new LinkedHashMap<>();
        for (Expr alternative : alternatives) {
            Map<Scan, List<Pin>> here = new LinkedHashMap<>();
            for (Pinned pinned : implications.apply(alternative)) {
                here.computeIfAbsent(pinned.scan(), scan -> new ArrayList<>()).add(pinned.pin());
            }
            if (here.isEmpty()) {
                return List.of();
            }
            here.forEach((scan, pins) ->
                    options.computeIfAbsent(scan, key -> new ArrayList<>()).add(Pin.intersection(pins)));
        }
        return options.entrySet().stream()
                .filter(option -> option.getValue().size() == alternatives.size())
                .map(option -> new Pinned(option.getKey(), Pin.union(option.getValue())))
                .toList();
    }

    private List<Pinned> equal(Expr left, Expr right, Extent droppable, boolean certain) {
        if (!(left instanceof Expr.Row && right instanceof Expr.Row)) {
            return equal(analysis.valueOf(left), analysis.valueOf(right), droppable, certain);
        }
        List<Field> lefts = fieldsOf(left);
        List<Field> rights = fieldsOf(right);
        List<Pinned> pins = new ArrayList<>();
        for (int i = 0; i < lefts.size() && lefts.size() == rights.size(); i++) {
            pins.addAll(equal(lefts.get(i), rights.get(i), droppable, certain));
        }
        return pins;
    }

    private List<Pinned> equal(Field left, Field right, Extent droppable, boolean certain) {
        if (certain) {
            follow(left, right, droppable);
            follow(right, left, droppable);
        }
        Expr constant = left.constant() != null ? left.constant() : right.constant();
        Field other = left.constant() != null ? right : left;
        return constant == null ? List.of() : pins(other, droppable, reader -> reader.value(constant));
    }

    private List<Pinned> among(Expr value, Expr.Subquery subquery, Extent droppable, boolean certain) {
        Rows rows = binder.expressions.rowsOf(subquery);
        List<Field> values = fieldsOf(value);
        if (certain && !rows.open() && rows.fields().size() == values.size()) {
            for (int i = 0; i < values.size(); i++) {
                follow(values.get(i), rows.fields().get(i), droppable);
                follow(rows.fields().get(i), values.get(i), Extent.ALL);
            }
        }
        return List.of();
    }

    private List<Field> fieldsOf(Expr value) {
        List<Expr> parts = value instanceof Expr.Row row ? row.fields() : List.of(value);
        return parts.stream().anyMatch(ExpressionBinder::expands)
                ? List.of()
                : parts.stream().map(analysis::valueOf).toList();
    }

    private void follow(Field follower, Field leader, Extent droppable) {
        if (analysis.context.hasOwnEquality(follower.type()) || analysis.context.hasOwnEquality(leader.type())) {
            return;
        }
        for (Scan scan : follower.restricts()) {
            if (droppable.contains(scan.position)) {
                leader.keyOf().forEach(scan::follow);
            }
        }
    }

    private List<Pinned> pins(Field key, Extent droppable, Function<KeyReader, @Nullable Pin> read) {
        if (analysis.context.hasOwnEquality(key.type())) {
            return List.of();
        }
        List<Pinned> pins = new ArrayList<>(1);
        for (Scan scan : key.restricts()) {
            Pin pin =
                    droppable.contains(scan.position) ? read.apply(KeyReader.comparing(analysis, scan.sharding)) : null;
            if (pin != null) {
                pins.add(new Pinned(scan, pin));
            }
        }
        return pins;
    }
}
