package dev.cleave.execute;

import static java.util.stream.Collectors.joining;

import dev.cleave.model.Relation;
import dev.cleave.plan.bind.Context;
import dev.cleave.sql.Clause;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.sql.Write;
import dev.cleave.sql.Write.When;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Holds the writes of a task to the rows that they would have found under a kept snapshot.
 *
 * <p>PostgreSQL changes a row if it qualifies both in the statement's snapshot and in its latest version. A write that runs
 * after other steps has a later snapshot than theirs, so it gets the first of those tests as a further condition. Where a
 * changed row's earlier version cannot be had, the write fails if it would touch that row.
 */
final class SnapshotFilter {
    private static final Set<Relation.Kind> FILTERED =
            Set.of(Relation.Kind.TABLE, Relation.Kind.PARTITIONED_TABLE, Relation.Kind.VIEW);
    private static final String FAIL = """
            cleave.fail('serialization_failure', 'a row that this statement would write has changed between its steps', \
            'Run the transaction again.') IS NULL""";

    private record Target(Write write, Relation table) {}

    private final String prefix;
    private final String sql;
    private final List<Target> targets;

    private SnapshotFilter(String prefix, String sql, List<Target> targets) {
        this.prefix = prefix;
        this.sql = sql;
        this.targets = targets;
    }

    /** Null if the task changes no existing row. */
    static @Nullable SnapshotFilter of(String task, Context context) {
        Statement statement = Statements.parse(task, context.standardStrings()).get(0);
        if (!((statement instanceof Statement.Explain explain ? explain.inner() : statement)
                instanceof Statement.Dml dml)) {
            return null;
        }
        List<Target> targets = new ArrayList<>();
        dml.tree().walk(node -> {
            if (node instanceof Write write && findsRows(write)) {
                Relation table = context.relation(write.target().name().parts());
                if (table != null && FILTERED.contains(table.kind())) {
                    targets.add(new Target(write, table));
                }
            }
        });
        return targets.isEmpty()
                ? null
                : new SnapshotFilter(task.substring(0, task.lastIndexOf(dml.text())), dml.text(), targets);
    }

    /** @param seenSince whether another step acts on a later view of the target, so that no new match may be passed over */
    String with(BiFunction<Write, Relation, EarlierRows> earlier, boolean seenSince) {
        Splice text = new Splice(sql);
        for (Target target : targets) {
            EarlierRows rows = earlier.apply(target.write(), target.table());
            if (target.write() instanceof Write.Update update) {
                restrict(update.where(), rows, text);
            } else if (target.write() instanceof Write.Delete delete) {
                restrict(delete.where(), rows, text);
            } else if (target.write() instanceof Write.Merge merge) {
                restrict(merge, rows, seenSince, text);
            }
        }
        return prefix + text.apply();
    }

    private static boolean findsRows(Write write) {
        if (write instanceof Write.Merge merge) {
            boolean neverMatches =
                    merge.on() instanceof Expr.Literal on && on.value().equalsIgnoreCase("false");
            return !neverMatches
                    || !whens(merge, When.Match.NOT_MATCHED_BY_SOURCE).isEmpty();
        }
        Expr where = write instanceof Write.Update update
                ? update.where().item()
                : write instanceof Write.Delete delete ? delete.where().item() : null;
        return !(write instanceof Write.Insert)
                && !(where instanceof Expr.Other other && other.form() == Expr.Other.Form.CURRENT_OF);
    }

    private void restrict(Clause<Expr> where, EarlierRows rows, Splice text) {
        Expr own = where.item();
        if (own == null) {
            text.insert(where.span().start(), " WHERE " + qualified(rows, "true", false) + " ");
        } else {
            restrict(own, rows, false, text);
        }
    }

    private void restrict(Expr own, EarlierRows rows, boolean strict, Splice text) {
        String condition = own.span().of(sql);
        text.replace(own.span(), " (%s) AND %s ".formatted(condition, qualified(rows, condition, strict)));
    }

    /** A row on which no clause would have acted is not tested again, so a clause of its own takes it first. */
    private void restrict(Write.Merge merge, EarlierRows rows, boolean seenSince, Splice text) {
        restrict(merge.on(), rows, seenSince, text);
        int first = merge.whens().get(0).span().start();
        List<When> matched = whens(merge, When.Match.MATCHED);
        if (rows.canRecall() && matched.stream().anyMatch(when -> when.condition() != null) && !isTotal(matched)) {
            text.insert(first, passOver("MATCHED", qualified(rows, acts(matched), false)));
        }
        List<When> bySource = whens(merge, When.Match.NOT_MATCHED_BY_SOURCE);
        if (!bySource.isEmpty()) {
            String wasMatched = "EXISTS (SELECT FROM %s WHERE %s)"
                    .formatted(merge.source().span().of(sql), merge.on().span().of(sql));
            String acted = rows.canRecall() ? acts(bySource) + " OR " + wasMatched : acts(bySource);
            text.insert(first, passOver("NOT MATCHED BY SOURCE", qualified(rows, acted, false)));
        }
    }

    private static String passOver(String match, String unless) {
        return " WHEN %s AND NOT (SELECT %s) THEN DO NOTHING ".formatted(match, unless);
    }

    /** Whether the row met the condition under the snapshot, given that it does now. */
    private static String qualified(EarlierRows rows, String condition, boolean strict) {
        String recalled = rows.canRecall() ? " WHEN " + rows.satisfied(condition) + " THEN true" : "";
        String doubted = strict || !rows.canRecall() ? " WHEN " + condition + " THEN " + FAIL : "";
        return "CASE WHEN %s THEN true%s%s ELSE false END".formatted(rows.isUnchanged(), recalled, doubted);
    }

    /** Whether the first clause that applies does anything. */
    private String acts(List<When> whens) {
        return whens.stream()
                .map(when -> "WHEN %s THEN %s"
                        .formatted(
                                when.condition() == null
                                        ? "true"
                                        : when.condition().span().of(sql),
                                when.action() != When.Action.NOTHING))
                .collect(joining(" ", "CASE ", " ELSE false END"));
    }

    private static boolean isTotal(List<When> whens) {
        return whens.stream().noneMatch(when -> when.action() == When.Action.NOTHING)
                && whens.stream().anyMatch(when -> when.condition() == null);
    }

    private static List<When> whens(Write.Merge merge, When.Match match) {
        return merge.whens().stream().filter(when -> when.match() == match).toList();
    }
}
