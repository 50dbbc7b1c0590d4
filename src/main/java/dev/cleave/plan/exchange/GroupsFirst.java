package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Fingerprints;
import dev.cleave.plan.bind.Fragment;
import dev.cleave.plan.bind.OutputColumns;
import dev.cleave.plan.read.TwoSteps;
import dev.cleave.sql.Clause;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Span;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Syntax;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Computes just the groups and aggregates of a piece first. What it makes of them, such as a quotient, stays in the
 * statement, where PostgreSQL evaluates it only for the rows and columns that are needed.
 */
final class GroupsFirst {
    private final Analysis analysis;
    private final Piece piece;
    private final Block block;
    private final Query.Select select;
    private final Splice text;
    private final Splice rest;
    private final Fingerprints fingerprints;
    private final List<Expr> columns = new ArrayList<>();
    private final Map<String, Integer> groups = new HashMap<>();

    private GroupsFirst(Analysis analysis, Piece piece, Fragment fragment, Splice text) {
        this.analysis = analysis;
        this.piece = piece;
        this.block = requireNonNull(piece.block());
        this.select = requireNonNull(block.select);
        this.text = text;
        this.rest = text.copy();
        this.fingerprints = new Fingerprints(analysis, fragment.text);
    }

    /** Null unless the piece is a plain grouping of which that much is harmless. */
    static @Nullable Result of(Analysis analysis, Piece piece, Fragment fragment, Splice text) {
        Block block = piece.block();
        boolean plain = block != null
                && block.aggregated
                && !block.hasGroupingSets
                && !block.unclearGrouping
                && block.windows.isEmpty()
                && piece.role() != Piece.Role.EXISTS
                && piece.query().with() == null;
        return plain ? new GroupsFirst(analysis, piece, fragment, text).split() : null;
    }

    private @Nullable Result split() {
        for (Block.Group group : block.groups) {
            groups.putIfAbsent(fingerprints.of(group.value()), columns.size());
            columns.add(group.value());
        }
        String groupBy = IntStream.rangeClosed(1, columns.size())
                .mapToObj(String::valueOf)
                .collect(joining(", "));
        if (!laterParts().allMatch(this::readsColumns) || columns.isEmpty() || !isHarmless()) {
            return null;
        }
        List<Field> fields = IntStream.range(0, columns.size())
                .mapToObj(i -> analysis.valueOf(columns.get(i)).exposedAs(Result.column(i)))
                .toList();
        String sql = piece.borrowedSql(text) + "SELECT "
                + columns.stream().map(column -> text.apply(column.span())).collect(joining(", ")) + " "
                + text.apply(select.from().span()) + " "
                + text.apply(select.where().span())
                + (groupBy.isEmpty() ? "" : " GROUP BY " + groupBy);
        return new Result(piece, sql, fields, this::reader);
    }

    private Stream<Syntax> laterParts() {
        Stream<Expr> keys = Stream.concat(
                        select.distinct().items().stream(),
                        select.tail().orderBy().items().stream().map(Query.SortItem::value))
                .filter(key -> OutputColumns.bareName(key) == null
                        || piece.rows().field(requireNonNull(OutputColumns.bareName(key))) == null);
        return Stream.of(
                        select.items().items().stream(),
                        select.having().items().stream(),
                        keys,
                        select.tail().limit().items().stream(),
                        select.tail().offset().items().stream())
                .flatMap(parts -> parts);
    }

    /** Makes a part read the columns. False if it needs anything but groups and aggregates. */
    private boolean readsColumns(Syntax part) {
        Integer column = null;
        if (part instanceof Expr.Call call && block.aggregates.contains(call)) {
            column = columns.size();
            columns.add(call);
        } else if (part instanceof Expr value && !(value instanceof Expr.Literal)) {
            column = groups.get(fingerprints.of(value));
        }
        if (column != null) {
            rest.replace(part.span(), " " + Result.NAME + "." + Result.column(column) + " ");
            return true;
        }
        return !(part instanceof Expr.Column || part instanceof Expr.Subquery || TwoSteps.namesColumns(part))
                && part.children().stream().allMatch(this::readsColumns);
    }

    private boolean isHarmless() {
        Harmless harmless = new Harmless(analysis, piece);
        return Stream.of(
                        columns.stream(),
                        select.from().items().stream(),
                        select.where().items().stream(),
                        piece.queries().skip(1))
                .flatMap(parts -> parts)
                .allMatch(harmless::test);
    }

    private String reader(String rows) {
        Splice sql = rest.copy();
        List<Query.Item> items = select.items().items();
        for (int i = 0; i < items.size(); i++) {
            if (items.get(i).alias() == null) {
                String name = requireNonNull(piece.rows().fields().get(i).name());
                sql.insert(items.get(i).span().end(), " AS " + Quote.identifier(name) + " ");
            }
        }
        sql.replace(select.from().span(), " FROM " + rows + " ");
        Stream.of(select.where(), select.groupBy())
                .filter(Clause::isPresent)
                .forEach(clause -> sql.replace(clause.span(), " "));
        if (select.having().isPresent()) {
            int keyword = select.having().span().start();
            sql.replace(new Span(keyword, keyword + "HAVING".length()), "WHERE");
        }
        return sql.apply(select.span());
    }
}
