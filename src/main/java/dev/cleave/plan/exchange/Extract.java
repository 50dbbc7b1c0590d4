package dev.cleave.plan.exchange;

import static java.util.stream.Collectors.joining;

import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Fragment;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.bind.Rows;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Syntax;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rows and columns of one table or view that a statement may need, and the query that reads just those. */
final class Extract {
    final Reference table;
    /** Where its rows are. */
    final List<String> nodes;

    private final Analysis analysis;
    private final Fragment fragment;
    private final Splice text;

    Extract(Analysis analysis, Fragment fragment, Splice text, Reference table, List<String> nodes) {
        this.analysis = analysis;
        this.fragment = fragment;
        this.text = text;
        this.table = table;
        this.nodes = nodes;
    }

    /** The columns that are needed once the filters have been applied. */
    List<Field> fields() {
        List<Expr> settled = settledFilters();
        List<Field> sortKeys = order().stream().map(Reference.SortKey::field).toList();
        boolean all = table.wholeRow || (table.starred && !hasIdleStar());
        return table.fields.stream()
                .filter(field -> all || sortKeys.contains(field) || table.timesUsed(field) > mentions(field, settled))
                .toList();
    }

    /** By what its rows must be sorted again when they arrive. */
    List<Reference.SortKey> order() {
        return table.order == null || !mustBeSorted() ? List.of() : table.order;
    }

    /** Whether the statement may show an order that the rows would lose on their way, for lack of its columns. */
    boolean losesOrder() {
        return table.order != null && table.order.isEmpty() && mustBeSorted();
    }

    /** Whether it must travel as rows of its own type. */
    boolean isWhole() {
        return table.wholeRow || fields().stream().anyMatch(field -> Cargo.of(field.type(), analysis.context) == null);
    }

    /** The conditions that are tested as its rows are read. In a subquery that may never run, none of them may fail. */
    List<Expr> filters() {
        return table.skippable
                ? table.filters.stream()
                        .filter(new Harmless(analysis, true)::test)
                        .toList()
                : table.filters;
    }

    /** The filters that the statement need not test again. Those on a join's column stay, to prune the other side. */
    List<Expr> settledFilters() {
        List<Field> joined = Stream.concat(
                        table.matches.stream().map(Match::own),
                        table.fields.stream().filter(field -> !field.keyOf().isEmpty()))
                .toList();
        return filters().stream()
                .filter(filter -> joined.stream().allMatch(field -> mentions(field, List.of(filter)) == 0))
                .toList();
    }

    /** Whether it only matters which rows there are, and not how many of each, as on the inner side of a semi-join. */
    boolean isSet() {
        return !table.wholeRow
                && fields().stream().allMatch(field -> Match.isExact(field, analysis.context))
                && Stream.concat(subqueries(Piece.Role.SET), subqueries(Piece.Role.EXISTS))
                        .anyMatch(piece -> !piece.tied());
    }

    boolean isFiltered() {
        return !conditions().isEmpty();
    }

    /** @param more conditions besides its own */
    String sql(String selectList, List<String> more) {
        List<String> conditions = new ArrayList<>(Rows.concat(conditions(), more));
        if (hasIdleStar()) {
            // PostgreSQL asks for the right to read every column all the same.
            conditions.add("true OR ROW(" + Quote.identifier(table.syntax.exposedName()) + ".*) IS NULL");
        }
        return "SELECT " + selectList + " FROM " + source()
                + (conditions.isEmpty() ? "" : conditions.stream().collect(joining(") AND (", " WHERE (", ")")));
    }

    String source() {
        return table.shipped == null
                ? text.apply(table.syntax.span())
                : "(" + table.shipped.sql(analysis.context.schema()) + ") AS " + table.alias();
    }

    private boolean mustBeSorted() {
        return nodes.size() > 1
                && Stream.concat(subqueries(Piece.Role.SET), subqueries(Piece.Role.EXISTS))
                        .findAny()
                        .isEmpty();
    }

    private List<String> conditions() {
        return Stream.concat(
                        filters().stream().map(filter -> text.apply(filter.span())),
                        table.alternatives.stream().flatMap(either -> Stream.ofNullable(implied(either))))
                .toList();
    }

    /** The subquery in whose FROM it stands, if that has the role and works row by row. */
    private Stream<Piece> subqueries(Piece.Role role) {
        return fragment.pieces.stream()
                .filter(piece -> piece.role() == role && piece.block() == table.block && piece.isRowByRow());
    }

    /** Whether it is in an {@code EXISTS (SELECT * ...)}, whose columns nothing reads. */
    private boolean hasIdleStar() {
        return subqueries(Piece.Role.EXISTS)
                .anyMatch(piece -> piece.query() instanceof Query.Select select
                        && select.tail().span().isEmpty()
                        && !select.distinct().isPresent()
                        && select.from().items().contains(table.syntax)
                        && stars(select) == 1
                        && select.items().items().stream()
                                .anyMatch(item -> item.value() instanceof Expr.Column star
                                        && star.names().isEmpty()));
    }

    private static long stars(Syntax node) {
        return node instanceof Expr.Column column && column.star()
                ? 1
                : node.children().stream().mapToLong(Extract::stars).sum();
    }

    /** What a condition on several tables demands of this one alone; null if nothing. */
    private @Nullable String implied(Expr condition) {
        if (condition instanceof Expr.Operator logic
                && (logic.name().equals("AND") || logic.name().equals("OR"))) {
            List<String> parts = new ArrayList<>();
            logic.operands()
                    .forEach(operand -> Stream.ofNullable(implied(operand)).forEach(parts::add));
            boolean enough = logic.name().equals("AND")
                    ? !parts.isEmpty()
                    : parts.size() == logic.operands().size();
            return enough ? parts.stream().collect(joining(") " + logic.name() + " (", "(", ")")) : null;
        }
        return readsOnlyTable(condition) && new Harmless(analysis, table.skippable).test(condition)
                ? text.apply(condition.span())
                : null;
    }

    private boolean readsOnlyTable(Syntax node) {
        if (node instanceof Expr.Column column) {
            return analysis.valueOf(column).reference() == table;
        }
        return !(node instanceof Expr.Subquery) && node.children().stream().allMatch(this::readsOnlyTable);
    }

    private long mentions(Field field, List<? extends Syntax> nodes) {
        return nodes.stream()
                .mapToLong(node -> node instanceof Expr.Column column && isField(analysis.valueOf(column), field)
                        ? 1
                        : mentions(field, node.children()))
                .sum();
    }

    private boolean isField(Field read, Field field) {
        return read.reference() == table && Objects.equals(read.name(), field.name());
    }
}
