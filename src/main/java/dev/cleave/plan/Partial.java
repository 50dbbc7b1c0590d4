package dev.cleave.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.model.Cluster;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A query that each node runs over its own rows, with columns that a later step knows as {@code p.c1}, {@code p.c2} and
 * so on.
 *
 * @param declared the types of the columns; 0 where the planner cannot tell
 */
record Partial(Analysis analysis, Bindings bindings, Scan anchor, String sql, List<Integer> declared) {
    static final String NAME = "p";

    static String column(int index) {
        return NAME + ".c" + (index + 1);
    }

    /** The type of a column once it is known, and for a domain the type that it restricts. */
    int type(int index) {
        return analysis.context.schema().baseTypeOf(declared.get(index));
    }

    /** The query as an item of FROM. */
    String asTable() {
        return table(sql);
    }

    /** Goes on once all the types are known. Home is asked if need be: the planner does not infer types. */
    Plan withTypes(Function<Partial, Plan> then) {
        if (!declared.contains(0)) {
            return then.apply(this);
        }
        String probe = "SELECT %s FROM (SELECT) AS one LEFT JOIN %s ON true"
                .formatted(
                        eachColumn(i -> "pg_catalog.pg_typeof(" + column(i) + ")::pg_catalog.oid"),
                        table(withoutRows()));
        return Plan.Evaluate.probe(
                new Plan.Task(Cluster.HOME, probe),
                rows -> then.apply(typed(rows.get(0).stream()
                        .map(oid -> Integer.parseUnsignedInt(requireNonNull(oid)))
                        .toList())));
    }

    /**
     * Brings the rows of all nodes to one. Null if some column cannot travel.
     *
     * @param last makes the last statement from an item of FROM that has those rows
     */
    @Nullable
    Plan finish(UnaryOperator<String> last) {
        List<Cargo> cargo = new ArrayList<>();
        for (int type : declared) {
            Cargo way = Cargo.of(type, analysis.context);
            if (way == null) {
                return null;
            }
            cargo.add(way);
        }
        String sent = cargo.stream().noneMatch(Cargo::asText)
                ? sql
                : "SELECT " + eachColumn(i -> cargo.get(i).send(column(i))) + " FROM " + asTable();
        int first = bindings.parameters().count() + 1;
        // The empty first branch lends each column the collation that it had on the nodes.
        String received = "(" + withoutRows() + ") UNION ALL SELECT "
                + eachColumn(i -> cargo.get(i).receive(first + i));
        String node = analysis.finisher(anchor.nodes(analysis.context.cluster(), bindings));
        Plan.Task finish = new Plan.Task(node, last.apply(table(received)));
        return analysis.divide(
                anchor, bindings, sent, tasks -> new Plan.Finish(List.of(new Plan.Scatter(tasks)), finish));
    }

    private Partial typed(List<Integer> known) {
        return new Partial(analysis, bindings, anchor, sql, known);
    }

    private String withoutRows() {
        return "SELECT * FROM (" + sql + ") AS q LIMIT 0";
    }

    private String table(String query) {
        return "(" + query + ") AS p (" + eachColumn(i -> "c" + (i + 1)) + ")";
    }

    private String eachColumn(IntFunction<String> sqlOfColumn) {
        return IntStream.range(0, declared.size()).mapToObj(sqlOfColumn).collect(joining(", "));
    }
}
