package dev.cleave.plan.bind;

import static java.util.Objects.requireNonNull;

import dev.cleave.model.Column;
import dev.cleave.plan.keys.Scan;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Span;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One SELECT, or the clauses of one write: the unit that has its own grouping. */
public final class Block {
    /** An expression in GROUP BY, and what it means once positions and aliases are looked up. */
    public record Group(Expr written, Expr value) {}

    public final @Nullable Block parent;
    final int depth;
    /** Whether it is the outermost query of its statement, so that each of its rows is computed exactly once. */
    final boolean outermost;

    public Query.@Nullable Select select;

    /** The write whose clauses it has, if it is no SELECT. */
    @Nullable
    Query write;
    /** Whether it refers to the columns of an enclosing query. */
    public boolean correlated;

    /** Whether its rows come from a subquery or view with an ORDER BY; see {@link InnerOrders}. */
    public boolean sortedInput;
    /** If it has no ORDER BY, one that says the order in which its rows then come. */
    public @Nullable String innerOrder;

    public boolean returnsSets;
    public boolean aggregated;
    public final List<Expr.Call> aggregates = new ArrayList<>();
    public final List<Query.Window> windows = new ArrayList<>();

    /** Whether an aggregate of its rows stands in a subquery. */
    public boolean lendsAggregate;

    /** The columns that refer to its FROM, from its own clauses or from their subqueries. */
    public final Set<Expr.Column> columns = Collections.newSetFromMap(new IdentityHashMap<>(4));
    /** Whether its FROM has columns that the planner does not know. */
    public boolean open;
    /** What each star in its select list stands for. */
    public final IdentityHashMap<Query.Item, Rows> stars = new IdentityHashMap<>(2);
    /** Where its subqueries of spread tables are. */
    public final List<Span> spreadSubqueries = new ArrayList<>();

    /** All the expressions in GROUP BY, also those in grouping sets. */
    public final List<Group> groups = new ArrayList<>();

    public boolean hasGroupingSets;
    /** Whether some item of GROUP BY is missing from {@link #groups}, because its meaning is in doubt. */
    public boolean unclearGrouping;

    /** What is known of the expressions by which every one of its groups is formed. */
    public final List<Field> groupFields = new ArrayList<>();
    /** What is known of each key of its ORDER BY. */
    public final List<Field> sortFields = new ArrayList<>();

    /** Whether an expression that is now bound is evaluated after grouping. */
    boolean afterGrouping;

    private final Set<Field> ungroupedFields = new LinkedHashSet<>();
    private final Set<Reference> ungroupedRows = new LinkedHashSet<>();

    /** The scans in which it is linear up to and including WHERE. */
    public List<Scan> inputDrivers = List.of();
    /** Likewise up to DISTINCT. */
    public List<Scan> outputDrivers = List.of();
    /** Likewise up to LIMIT. */
    public List<Scan> distinctDrivers = List.of();

    Block(@Nullable Block parent, boolean outermost) {
        this.parent = parent;
        this.depth = parent == null ? 0 : parent.depth + 1;
        this.outermost = outermost;
    }

    /** How many result columns an item of its select list makes, given that its stars are understood. */
    public int widthOf(Query.Item item) {
        Rows star = stars.get(item);
        return star == null ? 1 : star.fields().size();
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
    public List<Field> dependentFields() {
        return ungroupedFields.stream()
                .filter(field -> groupsByPrimaryKey(requireNonNull(field.reference())))
                .filter(field -> groupFields.stream()
                        .noneMatch(group ->
                                group.reference() == field.reference() && Objects.equals(group.name(), field.name())))
                .toList();
    }

    /** Likewise for whole rows. */
    public List<Reference> dependentRows() {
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
