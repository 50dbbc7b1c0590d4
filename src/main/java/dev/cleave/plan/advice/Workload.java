package dev.cleave.plan.advice;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Column;
import dev.cleave.model.Relation;
import dev.cleave.partition.Scheme;
import dev.cleave.plan.Planner;
import dev.cleave.plan.Scope;
import dev.cleave.sql.Quote;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Tells, for each table of a recorded statement, under which keys the statement would stay on one node. */
public final class Workload {
    /** A row of {@code cleave.statements}. */
    public record Shape(String query, long calls) {}

    /**
     * What one shape makes of one table.
     *
     * @param inserts whether it inserts one row, and so stays on one node under any key
     * @param hashed the columns for which it does under a hash
     * @param ordered those for which it needs a range
     */
    public record Use(long table, long calls, boolean inserts, List<String> hashed, List<String> ordered) {}

    private final Cluster cluster;
    private final Scope scope;

    /** No search path is recorded, so a bare name is looked for in {@code public} and then in all that the role may use. */
    public Workload(Cluster cluster, String role) {
        // A sequence is leased as soon as other nodes need it.
        Set<Integer> sequences = cluster.schema().relations().stream()
                .filter(relation -> relation.kind() == Relation.Kind.SEQUENCE)
                .map(Relation::oid)
                .collect(toSet());
        this.cluster = cluster.supposing(List.of(), Map.of(), Map.of(), sequences);
        String path = Stream.concat(
                        Stream.of("public"),
                        cluster.schema().relations().stream()
                                .filter(Workload::isUsersTable)
                                .map(Relation::schema)
                                .sorted())
                .distinct()
                .map(Quote::identifier)
                .collect(joining(", "));
        this.scope = new Scope(role, Map.of("search_path", path));
    }

    public List<Use> usesOf(Shape shape) {
        try {
            Recorded recorded = Recorded.of(shape.query());
            if (recorded == null) {
                return List.of();
            }
            List<Relation> tables = Planner.route(recorded.statement(), cluster, scope).effects().tables().stream()
                    .flatMap(oid -> Stream.ofNullable(cluster.schema().relation(oid)))
                    .filter(Workload::isUsersTable)
                    .toList();
            return tables.stream()
                    .filter(table -> recorded.mentions(table.name()) || !isOnlyChecked(table, tables))
                    .map(table -> useOf(table, recorded, tables, shape.calls()))
                    .toList();
        } catch (SqlError unreadable) {
            // Without its constants it is no longer SQL, and so speaks for no key and against none.
            return List.of();
        }
    }

    private Use useOf(Relation table, Recorded recorded, List<Relation> tables, long calls) {
        boolean inserts = recorded.insertsOneRowInto(table.name());
        List<String> hashed = new ArrayList<>();
        List<String> ordered = new ArrayList<>();
        for (Column column : inserts || recorded.hasManyRows() ? List.<Column>of() : table.columns()) {
            Supposition supposed = Supposition.of(cluster, scope, table, column);
            // A view may give a column another name, and an INSERT need give it none.
            boolean mayPin =
                    recorded.mentions(column.name()) || !recorded.mentions(table.name()) || recorded.mentions("insert");
            if (supposed == null || !mayPin) {
                continue;
            }
            if (supposed.keepsOnOneNode(recorded, tables, new Scheme.Hash(false))) {
                hashed.add(column.name());
            } else if (supposed.keepsOnOneNode(recorded, tables, new Scheme.Range(1))) {
                ordered.add(column.name());
            }
        }
        return new Use(Integer.toUnsignedLong(table.oid()), calls, inserts, hashed, ordered);
    }

    /** Whether a foreign key is reason enough for a statement to reach it. */
    private static boolean isOnlyChecked(Relation table, List<Relation> tables) {
        return tables.stream()
                .anyMatch(other -> other.referenced().contains(table.oid())
                        || other.referrers().contains(table.oid()));
    }

    private static boolean isUsersTable(Relation relation) {
        return (relation.kind() == Relation.Kind.TABLE || relation.kind() == Relation.Kind.PARTITIONED_TABLE)
                && relation.root() == 0
                && !relation.isTemporary()
                && !List.of("cleave", "cleave_index").contains(relation.schema());
    }
}
