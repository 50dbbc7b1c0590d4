package dev.cleave.plan;

import static java.util.Objects.requireNonNull;

import dev.cleave.model.Column;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One SELECT, or the clauses of one write: the unit that has its own grouping. */
final class Block {
    final @Nullable Block parent;
    final int depth;
    /** Whether it is the outermost query of its statement, so that each of its rows is computed exactly once. */
    final boolean outermost;

    Query.@Nullable Select select;
    /** Whether it refers to the columns of an enclosing query. */
    boolean correlated;

    boolean returnsSets;
    boolean aggregated;
    final List<Expr.Call> aggregates = new ArrayList<>();
    final List<Query.Window> windows = new ArrayList<>();

    /** The expressions of GROUP BY, with positions and aliases looked up. */
    final List<Expr> groups = new ArrayList<>();
    /** False if GROUP BY has more to it than {@link #groups} says. */
    boolean plainGrouping = true;

    final List<Field> groupFields = new ArrayList<>();
    /** What is known of each key of its ORDER BY. */
    final List<Field> sortFields = new ArrayList<>();

    /** Whether an expression that is now bound is evaluated after grouping. */
    boolean afterGrouping;

    private final Set<Field> ungroupedFields = new LinkedHashSet<>();
    private final Set<Reference> ungroupedRows = new LinkedHashSet<>();

    /** The scans in which it is linear up to and including WHERE. */
    List<Scan> inputDrivers = List.of();
    /** Likewise up to DISTINCT. */
    List<Scan> outputDrivers = List.of();
    /** Likewise up to LIMIT. */
    List<Scan> distinctDrivers = List.of();

    Block(@Nullable Block parent, boolean outermost) {
        this.parent = parent;
        this.depth = parent == null ? 0 : parent.depth + 1;
        this.outermost = outermost;
    }

    void read(Field field) {
        if (afterGrouping && !groupFields.isEmpty() && field.reference() != null) {
            ungroupedFields.add(field);
        }
    }

    void readWholeRow(Reference reference) {
        if (afterGrouping && !groupFields.isEmpty()) {
            ungroupedRows.add(reference);
        }
    }

    /** The columns that it may use without grouping by them, because it groups by their table's primary key. */
    List<Field> dependentFields() {
        return ungroupedFields.stream()
                .filter(field -> groupsByPrimaryKey(requireNonNull(field.reference())))
                .filter(field -> groupFields.stream()
                        .noneMatch(group ->
                                group.reference() == field.reference() && Objects.equals(group.name(), field.name())))
                .toList();
    }

    /** Likewise for whole rows. */
    List<Reference> dependentRows() {
        return ungroupedRows.stream().filter(this::groupsByPrimaryKey).toList();
    }

    private boolean groupsByPrimaryKey(Reference table) {
        List<String> grouped = groupFields.stream()
                .filter(field -> field.reference() == table)
                .flatMap(field -> Stream.ofNullable(field.origin()).map(Column::name))
                .toList();
        return !table.relation.primaryKey().isEmpty() && grouped.containsAll(table.relation.primaryKey());
    }
}
