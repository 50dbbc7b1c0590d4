package dev.cleave.plan.cache;

import dev.cleave.model.Cluster;
import dev.cleave.model.Relation;
import dev.cleave.model.Relation.Event;
import dev.cleave.model.Routine;
import dev.cleave.plan.Effects;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.reach.BesideRow;
import dev.cleave.plan.reach.Reach;
import dev.cleave.sql.Clause;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The rows of cached tables that a statement may change. */
public final class Changes {
    static final Changes NONE = new Changes(List.of());

    private static final Pattern RETURNS_ANOTHER_ROW = Pattern.compile("(?i)\\breturn\\b(?!\\s+(new|old|null)\\s*;)");

    private final List<Selection> selections;

    private Changes(List<Selection> selections) {
        this.selections = selections;
    }

    /** For a statement whose keys are not looked into. */
    public static Changes of(Effects effects, Cluster cluster) {
        return new Changes(cachedAmong(effects.changedTables(), cluster).stream()
                .map(Selection::whole)
                .toList());
    }

    static Changes of(Statement.Dml statement, Effects effects, Context context) {
        Cluster cluster = context.cluster();
        Set<Integer> changed = cachedAmong(effects.changedTables(), cluster);
        if (changed.isEmpty() || effects.changedTables().contains(Effects.ANY_TABLE)) {
            return of(effects, cluster);
        }
        List<Relation> tables = changed.stream()
                .map(cluster.schema()::relation)
                .filter(Objects::nonNull)
                .toList();
        Analysis analysis = Keyed.analyse(statement, tables, context);
        Set<Integer> unkeyed = new HashSet<>(analysis.footprint.changedIndirectly);
        List<Selection> selections = new ArrayList<>();
        for (Reference target : analysis.references) {
            Write write = target.writtenBy;
            Relation table = target.relation;
            if (write == null) {
                continue;
            } else if (Reach.isExpandable(table)) {
                return of(effects, cluster);
            } else if (target.scans.isEmpty()) {
                unkeyed.add(table.rootOrSelf());
            } else {
                selections.add(Selection.of(target.scans.get(0), column -> keeps(write, table, column, context)));
            }
            if (table.kind() == Relation.Kind.TABLE) {
                unkeyed.addAll(table.children());
            }
        }
        cachedAmong(unkeyed, cluster).forEach(table -> selections.add(Selection.whole(table)));
        return new Changes(selections);
    }

    public boolean isEmpty() {
        return selections.isEmpty();
    }

    /** The parameters are null if they cannot be read. */
    public List<Slice> slices(@Nullable Parameters parameters) {
        return selections.stream().map(selection -> selection.bind(parameters)).toList();
    }

    /** A write to a parent reaches the tables that inherit from it. */
    private static Set<Integer> cachedAmong(Set<Integer> tables, Cluster cluster) {
        Set<Integer> cached = cluster.cachedTables().keySet();
        if (cached.isEmpty() || tables.contains(Effects.ANY_TABLE)) {
            return cached;
        }
        Set<Integer> reached = new HashSet<>();
        tables.forEach(table -> addFamily(table, cluster, reached));
        reached.retainAll(cached);
        return reached;
    }

    private static void addFamily(int oid, Cluster cluster, Set<Integer> family) {
        Relation table = cluster.schema().relation(oid);
        if (table != null && family.add(oid)) {
            family.add(table.root());
            table.children().forEach(child -> addFamily(child, cluster, family));
        }
    }

    /** Whether the rows have, before and after the write, only values in this column that the statement names. */
    private static boolean keeps(Write write, Relation table, String column, Context context) {
        if (write instanceof Write.Delete) {
            return true;
        } else if (mayBeAssignedByTrigger(table, column, context)) {
            return false;
        } else if (write instanceof Write.Update update) {
            return !assigns(update.set(), column);
        } else if (write instanceof Write.Insert insert) {
            Write.OnConflict conflict = insert.onConflict();
            return conflict == null
                    || !conflict.set().isPresent()
                    || (!assigns(conflict.set(), column)
                            && conflict.keys().stream()
                                    .anyMatch(key -> key instanceof Expr.Column named
                                            && named.names().equals(List.of(column))));
        }
        return false;
    }

    private static boolean assigns(Clause<Write.Assignment> set, String column) {
        return set.items().stream()
                .flatMap(assignment -> assignment.targets().stream())
                .anyMatch(target -> target.column().equals(column));
    }

    private static boolean mayBeAssignedByTrigger(Relation table, String column, Context context) {
        return BesideRow.mayAssign(table, List.of(column), List.of(Event.INSERT, Event.UPDATE), context)
                || table.triggers().stream()
                        .filter(Relation.Trigger::before)
                        .map(trigger -> context.schema().routine(trigger.routine()))
                        .anyMatch(Changes::mayReturnAnyRow)
                || table.children().stream()
                        .map(context.schema()::relation)
                        .anyMatch(child -> child == null || mayBeAssignedByTrigger(child, column, context));
    }

    private static boolean mayReturnAnyRow(@Nullable Routine trigger) {
        return trigger == null
                || !trigger.language().equals("plpgsql")
                || RETURNS_ANOTHER_ROW.matcher(trigger.body()).find();
    }
}
