package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.model.Cluster;
import dev.cleave.model.Column;
import dev.cleave.model.Type;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the types and collations of the columns of pieces. Home is asked, unless all are plain columns of tables. */
final class ResultColumns {
    private static final String DEFAULT_COLLATION = "\"default\"";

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
        List<Plan.Task> probes = open.stream().map(ResultColumns::probe).toList();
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
                    List.of(column(0, requireNonNull(context.type(List.of("pg_catalog", "bool"))), null)), context);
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

    /** Gives a row for each column. */
    private static Plan.Task probe(Result first) {
        int width = first.fields().size();
        String facts = IntStream.range(0, width)
                .mapToObj(i -> ("(pg_catalog.pg_typeof(p.%1$s)::pg_catalog.oid,"
                                + " pg_catalog.pg_collation_for(p.%1$s::pg_catalog.text))")
                        .formatted(Result.column(i)))
                .collect(joining(", "));
        return new Plan.Task(
                Cluster.HOME,
                "SELECT v.* FROM (SELECT) AS one LEFT JOIN (SELECT * FROM (%s) AS q LIMIT 0) AS p (%s) ON true, LATERAL (VALUES %s) AS v"
                        .formatted(
                                first.sql(),
                                IntStream.range(0, width)
                                        .mapToObj(Result::column)
                                        .collect(joining(", ")),
                                facts));
    }

    private static List<Column> described(Result result, Iterator<List<@Nullable String>> answers, Context context) {
        List<Column> columns = new ArrayList<>();
        for (int i = 0; i < result.fields().size(); i++) {
            List<@Nullable String> facts = answers.next();
            Type type = context.schema().type(Integer.parseUnsignedInt(requireNonNull(facts.get(0))));
            Column origin = result.fields().get(i).origin();
            String collation = facts.get(1);
            if (type != null && origin != null && origin.type() == type.oid()) {
                columns.add(origin.named(Result.column(i)));
            } else if (type != null && collation != null) {
                columns.add(column(i, type, collation.equals(DEFAULT_COLLATION) ? null : collation));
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

    private static Column column(int index, Type type, @Nullable String collation) {
        return new Column(
                Result.column(index), type.oid(), -1, type.sql(), collation, false, null, Column.Generation.NONE, 0);
    }
}
