package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Column;
import dev.cleave.model.Type;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.reach.Footprint;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Asks home for the names, types and collations of the columns of any read, without running it. */
public final class ColumnProbe {
    /** One row of NULLs, with the read's columns under the given aliases. */
    private static final String NULLS = "(SELECT) AS one LEFT JOIN (SELECT * FROM (%s) AS q LIMIT 0) AS p %s ON true";

    private static final String FACTS =
            "(pg_catalog.pg_typeof(p.%1$s)::pg_catalog.oid, pg_catalog.pg_collation_for(p.%1$s::pg_catalog.text))";

    private ColumnProbe() {}

    static Plan describe(String read, Context context, Function<List<Column>, Plan> then) {
        String sql = "SELECT pg_catalog.json_object_keys(pg_catalog.to_json(r.*)) FROM (SELECT p.* FROM %s) AS r"
                .formatted(NULLS.formatted(read, ""));
        return Plan.Evaluate.probe(
                new Plan.Hollow(new Plan.Task(Cluster.HOME, sql)),
                rows -> describe(
                        read,
                        rows.stream().map(row -> requireNonNull(row.get(0))).toList(),
                        context,
                        then));
    }

    public static Plan describe(String read, List<String> names, Context context, Function<List<Column>, Plan> then) {
        if (names.isEmpty()) {
            throw SqlError.refusal("cannot pass rows without columns between nodes", "Select a constant.");
        }
        return Plan.Evaluate.probe(
                new Plan.Hollow(task(read, names.size())),
                rows -> then.apply(IntStream.range(0, names.size())
                        .mapToObj(i -> known(names.get(i), rows.get(i), context))
                        .toList()));
    }

    /** Gives a row for each column of the read: its type, and its collation unless that is in conflict. */
    static Plan.Task task(String read, int width) {
        List<String> numbered =
                IntStream.range(0, width).mapToObj(Result::column).toList();
        String facts = numbered.stream().map(FACTS::formatted).collect(joining(", "));
        return new Plan.Task(
                Cluster.HOME,
                "SELECT v.* FROM %s, LATERAL (VALUES %s) AS v"
                        .formatted(NULLS.formatted(read, "(" + String.join(", ", numbered) + ")"), facts));
    }

    /** What a row of that task describes; null if the planner does not know its type. */
    static @Nullable Column column(String name, List<@Nullable String> facts, Context context) {
        Type type = context.schema().type(Integer.parseUnsignedInt(requireNonNull(facts.get(0))));
        return type == null ? null : column(name, type, "\"default\"".equals(facts.get(1)) ? null : facts.get(1));
    }

    static Column column(String name, Type type, @Nullable String collation) {
        return new Column(name, type.oid(), -1, type.sql(), collation, false, null, Column.Generation.NONE, 0);
    }

    private static Column known(String name, List<@Nullable String> facts, Context context) {
        Column column = column(name, facts, context);
        if (column == null) {
            throw SqlError.refusal(
                    "cannot pass the values of " + Footprint.the("column", name) + " between nodes",
                    "Cast them to another type.");
        }
        return column;
    }
}
