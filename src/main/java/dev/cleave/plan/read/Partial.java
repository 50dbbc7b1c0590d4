package dev.cleave.plan.read;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.model.Cluster;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.exchange.Cargo;
import dev.cleave.plan.keys.Scan;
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
 */
record Partial(Analysis analysis, Bindings bindings, Scan anchor, String sql, List<Slot> slots) {
    static final String NAME = "p";

    private static final String DEFAULT_COLLATION = "\"default\"";

    static String column(int index) {
        return NAME + ".c" + (index + 1);
    }

    /** The type of a column once it is known, and for a domain the type that it restricts. */
    int type(int index) {
        return analysis.context.schema().baseTypeOf(slots.get(index).type());
    }

    /** The query as an item of FROM. */
    String asTable() {
        return table(sql);
    }

    /** Goes on once all the types are known. Home is asked if need be: the planner does not infer types. */
    Plan withTypes(Function<Partial, Plan> then) {
        return slots.stream().anyMatch(slot -> slot.type() == 0) ? ask(then) : then.apply(this);
    }

    /**
     * Brings the rows of all nodes to one. Null if some column cannot travel.
     *
     * @param last makes the last statement from an item of FROM that has those rows
     */
    @Nullable
    Plan finish(UnaryOperator<String> last) {
        List<Cargo> cargo = new ArrayList<>();
        for (Slot slot : slots) {
            Cargo way = Cargo.of(slot.type(), analysis.context);
            if (way == null) {
                return null;
            }
            cargo.add(way);
        }
        return slots.stream().anyMatch(slot -> slot.collation() == null)
                ? ask(known -> known.finish(cargo, last))
                : finish(cargo, last);
    }

    private Plan finish(List<Cargo> cargo, UnaryOperator<String> last) {
        String sent = cargo.stream().noneMatch(Cargo::asText)
                ? sql
                : "SELECT " + eachColumn(i -> cargo.get(i).send(column(i))) + " FROM " + asTable();
        int first = bindings.parameters().count() + 1;
        String received =
                "SELECT " + eachColumn(i -> slots.get(i).restore(cargo.get(i).receive(first + i)));
        String node = analysis.finisher(anchor.nodes(analysis.context.cluster(), bindings));
        Plan.Task finish = new Plan.Task(node, last.apply(table(received)));
        return analysis.divide(
                anchor, bindings, sent, tasks -> new Plan.Finish(List.of(new Plan.Scatter(tasks)), finish));
    }

    /** Has home tell the type and the collation of each column. */
    private Plan ask(Function<Partial, Plan> then) {
        String facts = "pg_catalog.pg_typeof(%1$s)::pg_catalog.oid, pg_catalog.pg_collation_for(%1$s::pg_catalog.text)";
        String probe = "SELECT %s FROM (SELECT) AS one LEFT JOIN %s ON false"
                .formatted(eachColumn(i -> facts.formatted(column(i))), asTable());
        return Plan.Evaluate.probe(new Plan.Hollow(new Plan.Task(Cluster.HOME, probe)), rows -> {
            List<Slot> known = new ArrayList<>();
            for (int i = 0; i < slots.size(); i++) {
                int type = Integer.parseUnsignedInt(requireNonNull(rows.get(0).get(2 * i)));
                String collation = rows.get(0).get(2 * i + 1);
                known.add(new Slot(type, collation == null || collation.equals(DEFAULT_COLLATION) ? "" : collation));
            }
            return then.apply(new Partial(analysis, bindings, anchor, sql, known));
        });
    }

    private String table(String query) {
        return "(" + query + ") AS p (" + eachColumn(i -> "c" + (i + 1)) + ")";
    }

    private String eachColumn(IntFunction<String> sqlOfColumn) {
        return IntStream.range(0, slots.size()).mapToObj(sqlOfColumn).collect(joining(", "));
    }
}
