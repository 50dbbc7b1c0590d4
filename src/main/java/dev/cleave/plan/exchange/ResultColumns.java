package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;

import dev.cleave.model.Column;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds the types and collations of the columns of pieces. Home is asked, unless all are plain columns of tables. */
final class ResultColumns {
    private ResultColumns() {}

    /** @param then is given, for the text of each piece, its columns; none if some of them cannot travel */
    static Plan find(List<Result> pieces, Context context, Function<Map<String, List<Column>>, Plan> then) {
        Map<String, List<Column>> known = new HashMap<>();
        List<Result> open = new ArrayList<>();
        for (Result first : pieces) {
            if (known.putIfAbsent(first.sql(), declared(first, context)) == null
                    && requireNonNull(known.get(first.sql())).isEmpty()) {
                open.add(first);
            }
        }
        if (open.isEmpty()) {
            return then.apply(known);
        }
        List<Plan.Task> probes = open.stream()
                .map(first -> ColumnProbe.task(first.sql(), first.fields().size()))
                .toList();
        return Plan.Evaluate.probe(new Plan.Scatter(probes), rows -> {
            Map<String, List<Column>> all = new HashMap<>(known);
            Iterator<List<@Nullable String>> answers = rows.iterator();
            open.forEach(first -> all.put(first.sql(), described(first, answers, context)));
            return then.apply(all);
        });
    }

    /** Empty unless the binder knows them all. */
    private static List<Column> declared(Result result, Context context) {
        if (result.piece().role() == Piece.Role.EXISTS) {
            return travelling(
                    List.of(ColumnProbe.column(
                            Result.column(0), requireNonNull(context.type(List.of("pg_catalog", "bool"))), null)),
                    context);
        }
        List<Column> columns = new ArrayList<>();
        for (Field field : result.fields()) {
            if (field.origin() == null || field.origin().type() != field.type()) {
                return List.of();
            }
            columns.add(field.origin().named(Result.column(columns.size())));
        }
        return travelling(columns, context);
    }

    private static List<Column> described(Result result, Iterator<List<@Nullable String>> answers, Context context) {
        List<Column> columns = new ArrayList<>();
        for (int i = 0; i < result.fields().size(); i++) {
            List<@Nullable String> facts = answers.next();
            Column found = ColumnProbe.column(Result.column(i), facts, context);
            Column origin = result.fields().get(i).origin();
            if (found != null && origin != null && origin.type() == found.type()) {
                columns.add(origin.named(found.name()));
            } else if (found != null && facts.get(1) != null) {
                columns.add(found);
            }
        }
        return columns.size() == result.fields().size() ? travelling(columns, context) : List.of();
    }

    private static List<Column> travelling(List<Column> columns, Context context) {
        boolean all = columns.stream()
                .allMatch(column ->
                        Cargo.of(column.type(), context) != null && Layout.isEverywhere(column.type(), context));
        return all ? columns : List.of();
    }
}
