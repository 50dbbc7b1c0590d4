package dev.cleave.plan.bind;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.model.Column;
import dev.cleave.partition.KeyValue;
import dev.cleave.plan.Bindings;
import dev.cleave.plan.keys.KeyReader;
import dev.cleave.plan.keys.Scan;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Span;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;

/**
 * A bound INSERT, and the edits that give it more columns.
 *
 * @param rows of its VALUES list; empty for a query and for DEFAULT VALUES
 * @param given the columns that it gives values for
 * @param aligned false if {@code given} is not known: there is no column list, and the query's width is in doubt
 * @param tied the columns whose values or defaults cannot be computed on just any node
 * @param drivers the scans in which its query is linear
 */
public record Insertion(
        Write.Insert syntax,
        WriteTarget target,
        List<Expr.Row> rows,
        List<Field> given,
        boolean aligned,
        Set<Field> tied,
        List<Scan> drivers,
        Block block) {

    public boolean hasQuery() {
        return rows.isEmpty() && syntax.source() != null;
    }

    /** DEFAULT VALUES is one row. */
    public int rowCount() {
        return Math.max(1, rows.size());
    }

    /** The place of a column of the key among the given columns, or -1. */
    public int keyIndex(int column) {
        for (int i = 0; i < given.size(); i++) {
            if (target.keyIndexOf(given.get(i)) == column) {
                return i;
            }
        }
        return -1;
    }

    /** Whether OVERRIDING USER VALUE makes PostgreSQL draw some column of the key in place of the value given. */
    public boolean ignoresGivenKey() {
        Scan scan = target.scan();
        return syntax.overriding() == Write.Overriding.USER_VALUE
                && scan != null
                && scan.sharding.columns().stream().anyMatch(Column::isIdentity);
    }

    /** What a row of VALUES stores in a column of the key, so far as the router can read it. */
    public KeyReader.Constant keyValue(Expr.Row row, int column, KeyReader reader) {
        int index = keyIndex(column);
        if (index < 0) {
            return omitsKeyAsNull(column) ? new KeyReader.Known(KeyValue.NULL) : KeyReader.Constant.UNREADABLE;
        }
        return index < row.fields().size() ? reader.value(row.fields().get(index)) : KeyReader.Constant.UNREADABLE;
    }

    /** Whether a column of the key is left out, and has no default. */
    boolean omitsKeyAsNull(int column) {
        Column key = requireNonNull(target.scan()).sharding.columns().get(column);
        return keyIndex(column) < 0
                && !target.isView()
                && key.defaultSql() == null
                && key.generation() != Column.Generation.COMPUTED;
    }

    /** Writes out the omitted defaults that read the clock, which would otherwise read each node's own. */
    void addClockDefaults(Splice splice, Bindings.Clock clock) {
        List<Field> columns = new ArrayList<>();
        List<String> values = new ArrayList<>();
        for (Field column : target.fields()) {
            String sql = given.contains(column) ? null : target.defaultOf(column);
            String value = sql == null ? null : Substitution.Clock.stopped(sql, clock);
            if (value != null) {
                columns.add(column);
                values.add(value);
            }
        }
        if (!hasQuery()) {
            addColumns(splice, columns, row -> values);
        } else if (aligned
                && !columns.isEmpty()
                && syntax.source() instanceof Query.Select select
                && !select.items().span().isEmpty()) {
            listColumns(splice, Rows.concat(given, columns));
            splice.insert(select.items().span().end(), ", " + String.join(", ", values));
        }
    }

    /** Adds cells to each row of VALUES. */
    public void addColumns(Splice splice, List<Field> columns, IntFunction<List<String>> cellsOfRow) {
        if (columns.isEmpty()) {
            return;
        }
        listColumns(splice, Rows.concat(given, columns));
        if (rows.isEmpty()) {
            splice.replace(syntax.sourceSpan(), " VALUES (" + String.join(", ", cellsOfRow.apply(0)) + ")");
        }
        for (int i = 0; i < rows.size(); i++) {
            splice.insert(rows.get(i).span().end() - 1, ", " + String.join(", ", cellsOfRow.apply(i)));
        }
    }

    /**
     * Writes the list of columns into the INSERT.
     *
     * @param columns those given, and then any more
     */
    public void listColumns(Splice splice, List<Field> columns) {
        Span list = syntax.columns().span();
        if (!syntax.columns().isPresent()) {
            splice.insert(list.start(), " (" + names(columns) + ") ");
        } else if (columns.size() > given.size()) {
            splice.insert(list.end() - 1, ", " + names(columns.subList(given.size(), columns.size())));
        }
    }

    private static String names(List<Field> columns) {
        return columns.stream()
                .map(column -> Quote.identifier(requireNonNull(column.name())))
                .collect(joining(", "));
    }
}
