package dev.cleave.plan.bind;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Relation;
import dev.cleave.partition.KeyType;
import dev.cleave.plan.exchange.Piece;
import dev.cleave.plan.keys.Conditions;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.plan.read.StandIns;
import dev.cleave.sql.ColumnNames;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Query;
import dev.cleave.sql.Syntax;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.List;

/** Resolves the names in one {@link Fragment} as PostgreSQL would, and works out what each query in it yields. */
public final class Binder {
    public static final String UNREPEATABLE = "a subquery or view whose result may differ each time that it runs";

    public final Analysis analysis;
    public final Fragment fragment;
    public final Site site;
    public final ExpressionBinder expressions;
    final FromBinder from;
    final Conditions conditions;
    final PieceBinder pieces;

    final InnerOrders orders;

    private int depth;

    public Binder(Analysis analysis, Fragment fragment) {
        this(analysis, fragment, analysis.site, 0, new InnerOrders());
    }

    private Binder(Analysis analysis, Fragment fragment, Site site, int depth, InnerOrders orders) {
        this.analysis = analysis;
        this.fragment = fragment;
        this.site = site;
        this.depth = depth;
        this.orders = orders;
        this.expressions = new ExpressionBinder(this);
        this.from = new FromBinder(this);
        this.conditions = new Conditions(this);
        this.pieces = new PieceBinder(this);
    }

    Binder forView(Relation view, Fragment body) {
        return new Binder(analysis, body, site.in(Footprint.the("view", view.name())), depth, orders);
    }

    public void statement(Query tree, Frame outer) {
        analysis.drivers = query(tree, outer, List.of(), true).drivers();
    }

    /** @param outerTails those written after parentheses around the query, which count as its own */
    Rows query(Query query, Frame outer, List<Query.Tail> outerTails, boolean outermost) {
        if (++depth > Syntax.MAX_DEPTH / 2) {
            throw new SqlError(
                    SqlState.STATEMENT_TOO_COMPLEX, "cleave: queries, WITH queries and views nest too deeply");
        }
        Frame frame = WithQuery.declare(query, outer, this);
        List<Query.Tail> tails =
                query instanceof Query.Read read && !read.tail().span().isEmpty()
                        ? Rows.concat(List.of(read.tail()), outerTails)
                        : outerTails;
        Rows rows;
        if (query instanceof Query.Select select) {
            rows = new SelectBinder(this, select, tails, pieces.enter(frame.enter(outermost))).bind();
        } else if (query instanceof Query.Parenthesized parenthesized) {
            rows = query(parenthesized.inner(), frame, tails, outermost);
        } else if (query instanceof Query.Values values) {
            rows = finish(values(values, frame.enter(false)), tails, frame);
        } else if (query instanceof Query.SetOperation operation) {
            rows = finish(setOperation(operation, frame), tails, frame);
        } else {
            Frame clauses = frame.enter(outermost);
            clauses.block().write = query;
            rows = new WriteBinder(this, (Write) query, clauses).bind();
        }
        depth--;
        return rows;
    }

    /** Binds a select list or RETURNING. */
    Rows items(List<Query.Item> items, Frame frame, List<Scan> drivers) {
        List<Field> fields = new ArrayList<>(items.size());
        boolean open = false;
        for (Query.Item item : items) {
            if (item.value() instanceof Expr.Column column && column.star()) {
                Rows expanded = expressions.star(column, frame);
                frame.block().stars.put(item, expanded);
                expanded.fields().forEach(field -> fields.add(field.exposedAs(field.name())));
                open |= expanded.open();
            } else {
                String name = ColumnNames.of(item);
                int before = fragment.substitutions.size();
                expressions.bind(item.value(), frame);
                if (item.alias() == null && name != null) {
                    fragment.keepName(name, before);
                }
                fields.add(analysis.valueOf(item.value()).exposedAs(name));
                open |= name == null;
            }
        }
        return new Rows(fields, open, drivers);
    }

    /** Binds LIMIT and OFFSET, and says whether there is one. */
    boolean limits(List<Query.Tail> tails, Frame frame) {
        boolean limited = false;
        for (Query.Tail tail : tails) {
            expressions.bindAll(tail.limit().items(), frame);
            expressions.bindAll(tail.offset().items(), frame);
            limited |= tail.limit().isPresent() || tail.offset().isPresent();
        }
        return limited;
    }

    private Rows values(Query.Values values, Frame frame) {
        values.rows().forEach(row -> expressions.bindAll(row.fields(), frame));
        List<Expr> first = values.rows().get(0).fields();
        if (first.stream().anyMatch(ExpressionBinder::expands)) {
            return Rows.UNKNOWN;
        }
        List<Field> fields = new ArrayList<>();
        for (Expr cell : first) {
            Field value = values.rows().size() == 1 ? analysis.valueOf(cell) : Field.OPAQUE;
            fields.add(value.exposedAs("column" + (fields.size() + 1)).restricting(key -> false));
        }
        return new Rows(fields, false, List.of());
    }

    /** A condition on the result holds for each operand, so long as they agree on the column's type. */
    private Rows setOperation(Query.SetOperation operation, Frame frame) {
        List<Piece> sides = new ArrayList<>();
        operation.operands().forEach(operand -> sides.add(pieces.bind(operand, Piece.Role.OPERAND, frame)));
        List<Rows> operands = sides.stream().map(Piece::rows).toList();
        Rows first = operands.get(0);
        boolean aligned = operands.stream()
                .allMatch(rows ->
                        !rows.open() && rows.fields().size() == first.fields().size());
        List<Field> fields = new ArrayList<>();
        for (Field field : first.fields()) {
            int index = fields.size();
            fields.add(
                    aligned
                            ? united(operands.stream()
                                    .map(rows -> rows.fields().get(index))
                                    .toList())
                            : Field.opaque(field.name()));
        }
        boolean comparesRows = operation.kind() != Query.SetOperation.Kind.UNION || !operation.all();
        Rows rows = StandIns.ofSetOperation(sides, new Rows(fields, first.open(), List.of()), comparesRows, analysis);
        if (operands.stream().anyMatch(orders::sorts)) {
            orders.noteUnknown(rows);
        }
        return rows;
    }

    private Field united(List<Field> columns) {
        Context context = site.context();
        Field first = columns.get(0);
        KeyType family = context.family(first.type());
        if (family == null || !columns.stream().allMatch(column -> context.family(column.type()) == family)) {
            return Field.opaque(first.name());
        }
        // One operand's collation holds for all, and under some of them different strings are equal.
        boolean exact = family != KeyType.TEXT || columns.stream().allMatch(this::comparesBytes);
        boolean ordered = columns.stream().allMatch(Field::sortsByBytes) || family != KeyType.TEXT;
        return new Field(
                first.name(),
                context.commonType(columns.stream().map(Field::type).toList()),
                List.of(),
                columns.stream()
                        .filter(column -> exact)
                        .flatMap(column -> column.restricts().stream())
                        .map(key -> ordered ? key : key.unordered())
                        .toList(),
                null,
                null,
                null);
    }

    private boolean comparesBytes(Field text) {
        return !text.restricts().isEmpty()
                || (text.origin() != null
                        && text.origin().collationSql() == null
                        && !site.context().mayHaveOwnCollation(text.type()));
    }

    private Rows finish(Rows rows, List<Query.Tail> tails, Frame outer) {
        if (tails.isEmpty()) {
            return rows;
        }
        Frame frame = outer.enter(false).with(List.of(new Frame.Source(null, rows, null, false)));
        tails.forEach(tail -> tail.orderBy().items().forEach(key -> expressions.bind(key.value(), frame)));
        if (!limits(tails, frame)) {
            tails.stream()
                    .filter(tail -> tail.orderBy().isPresent())
                    .forEach(tail -> orders.note(rows, tail.orderBy().items(), List.of(), analysis));
            return rows;
        }
        if (!outer.block().correlated) {
            analysis.footprint.indivisibles.add(UNREPEATABLE);
        }
        return rows.sealed();
    }
}
