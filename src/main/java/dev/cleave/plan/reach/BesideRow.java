package dev.cleave.plan.reach;

import dev.cleave.error.SqlError;
import dev.cleave.model.Column;
import dev.cleave.model.Relation;
import dev.cleave.model.Schema;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Binder;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Frame;
import dev.cleave.plan.bind.Insertion;
import dev.cleave.plan.bind.Rows;
import dev.cleave.plan.bind.Site;
import dev.cleave.plan.keys.KeyColumn;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.keys.Sharding;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.sql.Token;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A row trigger or a policy on a spread table may use spread tables and routed functions after all, if it pins them to the
 * key of its row: the node of that row then has all that it needs.
 */
public final class BesideRow {
    private static final Set<String> STARTS = Set.of("select", "perform", "insert", "update", "delete", "with");

    private BesideRow() {}

    /** Of the statement or call at this place. If the answer is yes, all that it entails has been added to the footprint. */
    static boolean holdsInTrigger(Reach reach, Site site, String code, Words words, int at) {
        Relation table = site.row();
        // With use_variable, a name that looks like the key column may be a variable.
        if (table == null || site.promise() != null || code.contains("use_variable")) {
            return false;
        }
        String sql = around(code, words, at);
        int next = at + 2 * words.nameAt(at).size() - 1;
        if (sql == null && words.is(next, "(") && !words.is(at - 1, "into")) {
            sql = "SELECT " + words.span(at, words.closing(next) + 1).of(code);
        }
        return sql != null && holds(reach, site, table, List.of("new", "old"), sql);
    }

    /** Likewise for an expression of a policy. It is not even tried unless the expression may need it. */
    static boolean holdsForPolicy(Reach reach, Site site, Relation table, String expression) {
        Schema schema = site.context().schema();
        return Lexer.tokens(expression, true).stream()
                        .filter(Token::isName)
                        .map(Token::value)
                        .anyMatch(name -> schema.relationsNamed(name).values().stream()
                                        .anyMatch(used -> site.context().sharding(used) != null)
                                || schema.routinesNamed(name).stream()
                                        .anyMatch(routine -> RoutedCall.keyspaceOf(routine, site) != null))
                && holds(reach, site, table, List.of(table.name()), "SELECT " + expression);
    }

    private static boolean holds(Reach reach, Site site, Relation table, List<String> rowNames, String sql) {
        Sharding sharding = site.context().sharding(table);
        List<Statement> parsed = Statements.parse(sql, site.context().standardStrings());
        if (sharding == null || parsed.size() != 1 || !(parsed.get(0) instanceof Statement.Dml dml)) {
            return false;
        }
        Analysis analysis = new Analysis(reach, site, dml.text());
        Scan row = analysis.newScan(table, sharding);
        Frame outer = Frame.root()
                .with(rowNames.stream().map(name -> variable(name, row)).toList());
        int indivisibles = reach.footprint.indivisibles.size();
        new Binder(analysis, analysis.statement).statement(dml.tree(), outer);
        // What must happen once for this statement happens once a row, on the row's node.
        reach.footprint
                .indivisibles
                .subList(indivisibles, reach.footprint.indivisibles.size())
                .removeIf(reason -> reason.equals(Binder.UNREPEATABLE));
        if (!onlyInserts(analysis)) {
            reach.footprint.looksBesideRow = site.name();
        }
        return Scan.anchor(List.of(row), Rows.concat(analysis.scans, analysis.arrivals)) != null
                && analysis.calls.stream()
                        .allMatch(call -> call.scan().followed().contains(row));
    }

    /** Such rows can follow the row to another node. The first scan is the row itself. */
    private static boolean onlyInserts(Analysis analysis) {
        Insertion insertion = analysis.insertion;
        return insertion != null
                && insertion.syntax().onConflict() == null
                && analysis.calls.isEmpty()
                && analysis.scans.stream()
                        .skip(1)
                        .allMatch(scan -> scan == insertion.target().scan());
    }

    /** Such as NEW or OLD. Each has a key of this node, but a mix of their columns need not be one. */
    private static Frame.Source variable(String name, Scan row) {
        List<Field> key = new ArrayList<>();
        for (Column column : row.sharding.columns()) {
            List<KeyColumn> keyOf = List.of(KeyColumn.of(row, key.size()).inRow(name));
            key.add(new Field(column.name(), column.type(), keyOf, List.of(), null, null, null));
        }
        return new Frame.Source(name, new Rows(key, true, List.of()), null, false);
    }

    /** Until the guard has seen the row, a trigger can have given it a key that another node owns. */
    public static boolean maySeeAnotherKey(Relation.Trigger trigger, Relation table, Context context) {
        return trigger.before() && mayAssignKey(table, trigger.events(), context);
    }

    /** Whether a BEFORE trigger on one of these events may give a row another key. */
    public static boolean mayAssignKey(Relation table, List<Relation.Event> events, Context context) {
        Sharding sharding = context.sharding(table);
        return sharding != null
                && mayAssign(
                        table, sharding.columns().stream().map(Column::name).toList(), events, context);
    }

    /** Likewise for any of these columns. */
    public static boolean mayAssign(
            Relation table, List<String> columns, List<Relation.Event> events, Context context) {
        return table.triggers().stream()
                .filter(other -> other.before() && !Collections.disjoint(other.events(), events))
                .flatMap(other -> Stream.ofNullable(context.schema().routine(other.routine())))
                .anyMatch(routine -> columns.stream().anyMatch(column -> assignsKey(routine.body(), column, context)));
    }

    private static boolean assignsKey(String code, String key, Context context) {
        Words words;
        try {
            words = new Words(Lexer.tokens(code, context.standardStrings()));
        } catch (SqlError unreadable) {
            return true;
        }
        boolean afterInto = false;
        for (int i = 0; i < words.size(); i++) {
            List<String> name = words.is(i, "new") ? words.nameAt(i) : List.of();
            int next = i + 2 * name.size() - 1;
            boolean startsCommand = words.is(i - 1, ";") || words.isAny(i - 1, StoredCode.BEFORE_A_COMMAND);
            if ((name.size() == 1 || name.equals(List.of("new", key)))
                    && (afterInto || (startsCommand && (words.is(next, ":=") || words.is(next, "="))))) {
                return true;
            }
            afterInto = words.is(i, "into")
                    || (afterInto && (words.is(i, "strict") || isSeparator(words, i) || isSeparator(words, i + 1)));
        }
        return false;
    }

    private static boolean isSeparator(Words words, int at) {
        return words.is(at, ",") || words.is(at, ".");
    }

    /** The outermost query around a place, as plain SQL. */
    private static @Nullable String around(String code, Words words, int at) {
        for (int start = 0; start < at; start++) {
            if (!words.isAny(start, STARTS)) {
                continue;
            }
            int end = words.is(start - 1, "(") ? words.closing(start - 1) : endOfCommand(words, start);
            if (end > at) {
                Splice sql = new Splice(code);
                if (words.is(start, "perform")) {
                    sql.replace(words.get(start).span(), "SELECT");
                }
                dropVariables(sql, words, start, end);
                return sql.apply(words.span(start, end));
            }
        }
        return null;
    }

    private static int endOfCommand(Words words, int start) {
        return IntStream.range(start, words.size())
                .filter(i -> words.is(i, "loop"))
                .findFirst()
                .orElse(words.size());
    }

    /** Removes PL/pgSQL's {@code INTO [STRICT] a, b}. */
    private static void dropVariables(Splice sql, Words words, int start, int end) {
        for (int i = start; i < end; i++) {
            if (words.is(i, "into") && !words.is(i - 1, "insert")) {
                int last = words.is(i + 1, "strict") ? i + 2 : i + 1;
                while (words.is(last + 1, ",") || words.is(last + 1, ".")) {
                    last += 2;
                }
                sql.replace(words.span(i, Math.min(last + 1, end)), "");
            }
        }
    }
}
