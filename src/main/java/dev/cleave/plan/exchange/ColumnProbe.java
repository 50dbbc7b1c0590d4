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
    private static final String NULLS =
            "(SELECT p.* FROM (SELECT) AS one LEFT JOIN (SELECT * FROM (%s) AS q LIMIT 0) AS p ON true) AS r";

    private ColumnProbe() {}

    static Plan describe(String read, Context context, Function<List<Column>, Plan> then) {
        String sql = "SELECT pg_catalog.json_object_keys(pg_catalog.to_json(r.*)) FROM " + NULLS.formatted(read);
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
        List<String> numbered =
                IntStream.range(0, names.size()).mapToObj(i -> "c" + i).toList();
        String facts = numbered.stream()
                .map(
                        "(pg_catalog.pg_typeof(r.%1$s)::pg_catalog.oid, pg_catalog.pg_collation_for(r.%1$s::pg_catalog.text))"
                                ::formatted)
                .collect(joining(", "));
        String sql = "SELECT v.* FROM %s (%s), LATERAL (VALUES %s) AS v"
                .formatted(NULLS.formatted(read), String.join(", ", numbered), facts);
        return Plan.Evaluate.probe(
                new Plan.Hollow(new Plan.Task(Cluster.HOME, sql)),
                rows -> then.apply(IntStream.range(0, names.size())
                        .mapToObj(i -> column(names.get(i), rows.get(i), context))
                        .toList()));
    }

    private static Column column(String name, List<@Nullable String> facts, Context context) {
        Type type = context.schema().type(Integer.parseUnsignedInt(requireNonNull(facts.get(0))));
        if (type == null) {
            throw SqlError.refusal(
                    "cannot pass the values of " + Footprint.the("column", name) + " between nodes",
                    "Cast them to another type.");
        }
        String collation = "\"default\"".equals(facts.get(1)) ? null : facts.get(1);
        return new Column(name, type.oid(), -1, type.sql(), collation, false, null, Column.Generation.NONE, 0);
    }
}
