package dev.cleave.sql;

import dev.cleave.sql.Query.Item;
import dev.cleave.sql.Query.SetOperation;
import dev.cleave.sql.Query.Tail;
import dev.cleave.sql.Query.With;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** WITH, SELECT, VALUES, TABLE and set operations. */
final class Reads {
    private static final Set<String> AFTER_SELECT_LIST = Keywords.words(
            "from into where group having window union intersect except order limit offset fetch for on returning with");

    private Reads() {}

    /** A read or a write. */
    static Query query(Tokens in) {
        in.descend();
        int start = in.start();
        With with = with(in);
        Query query =
                switch (in.word()) {
                    case "insert", "update", "delete", "merge" -> Writes.write(in, start, with);
                    default -> read(in, start, with);
                };
        in.ascend();
        return query;
    }

    static Query parenthesized(Tokens in) {
        in.expect("(");
        Query query = query(in);
        in.expect(")");
        return query;
    }

    private static @Nullable With with(Tokens in) {
        int start = in.start();
        if (!in.accept("with")) {
            return null;
        }
        boolean recursive = !in.peek(1).is("as") && !in.peek(1).is("(") && in.accept("recursive");
        List<Query.Cte> queries = in.list(Reads::cte);
        return new With(in.spanFrom(start), recursive, queries);
    }

    private static Query.Cte cte(Tokens in) {
        int start = in.start();
        String name = in.identifier();
        List<String> columns = in.optionalNames();
        in.expect("as");
        if (!in.accept("materialized")) {
            in.accept("not", "materialized");
        }
        Query query = parenthesized(in);
        List<String> added = new ArrayList<>();
        if (in.accept("search")) {
            in.require(in.acceptAny("depth", "breadth") && in.accept("first", "by"));
            added.add(addedColumn(in));
        }
        if (in.accept("cycle")) {
            added.add(addedColumn(in));
            if (in.accept("to")) {
                Operands.operand(in);
                in.expect("default");
                Operands.operand(in);
            }
            in.expect("using");
            added.add(in.identifier());
        }
        return new Query.Cte(in.spanFrom(start), name, columns, query, List.copyOf(added));
    }

    private static String addedColumn(Tokens in) {
        in.list(Tokens::identifier);
        in.expect("set");
        return in.identifier();
    }

    private static Query read(Tokens in, int start, @Nullable With with) {
        int bodyStart = in.start();
        Query body = setOperation(in, false);
        Tail tail = Tails.tail(in);
        if (with == null && tail.span().isEmpty()) {
            return body;
        }
        Span span = in.spanFrom(start);
        if (body.span().start() > bodyStart) {
            return new Query.Parenthesized(span, with, body, tail);
        } else if (body instanceof Query.Select s) {
            return new Query.Select(
                    span,
                    with,
                    s.distinct(),
                    s.items(),
                    s.from(),
                    s.where(),
                    s.groupBy(),
                    s.having(),
                    s.windows(),
                    tail);
        } else if (body instanceof SetOperation operation) {
            return new SetOperation(span, with, operation.kind(), operation.all(), operation.operands(), tail);
        }
        return new Query.Values(span, with, ((Query.Values) body).rows(), tail);
    }

    /** A chain of INTERSECT, or of UNION and EXCEPT, which bind less tightly. */
    private static Query setOperation(Tokens in, boolean intersect) {
        int start = in.start();
        Query left = operand(in, intersect);
        while (intersect ? in.at("intersect") : in.at("union") || in.at("except")) {
            String keyword = in.word();
            boolean all = in.peek(1).is("all");
            List<Query> operands = new ArrayList<>(List.of(left));
            while (in.peek(1).is("all") == all && in.accept(keyword)) {
                in.acceptAny("all", "distinct");
                operands.add(operand(in, intersect));
            }
            SetOperation.Kind kind = intersect
                    ? SetOperation.Kind.INTERSECT
                    : keyword.equals("union") ? SetOperation.Kind.UNION : SetOperation.Kind.EXCEPT;
            left = new SetOperation(in.spanFrom(start), null, kind, all, List.copyOf(operands), Tails.none(in));
        }
        return left;
    }

    private static Query operand(Tokens in, boolean ofIntersect) {
        if (!ofIntersect) {
            return setOperation(in, true);
        }
        int start = in.start();
        if (in.accept("select")) {
            return select(in, start);
        } else if (in.accept("values")) {
            List<Expr.Row> rows = in.list(Operands::row);
            return new Query.Values(in.spanFrom(start), null, rows, Tails.none(in));
        } else if (in.accept("table")) {
            return wholeTable(in, start);
        }
        return parenthesized(in);
    }

    private static Query select(Tokens in, int start) {
        Clause<Expr> distinct = distinct(in);
        Clause<Item> items = in.absent();
        if (!in.atEnd() && !in.at(")") && !AFTER_SELECT_LIST.contains(in.word())) {
            int itemsStart = in.start();
            List<Item> list = in.list(Reads::item);
            items = new Clause<>(in.spanFrom(itemsStart), list);
        }
        into(in);
        Clause<From> from = in.clause("from", FromItems::item);
        Clause<Expr> where = Expressions.condition(in, "where");
        Clause<Expr> groupBy = in.clause("group", Reads::groupingItem);
        Clause<Expr> having = Expressions.condition(in, "having");
        Clause<Query.Window> windows = in.clause("window", Calls::windowDefinition);
        return new Query.Select(
                in.spanFrom(start), null, distinct, items, from, where, groupBy, having, windows, Tails.none(in));
    }

    private static Query wholeTable(Tokens in, int start) {
        From table = FromItems.bareTable(in);
        Span span = in.spanFrom(start);
        Span nowhere = Span.at(start);
        Item star = new Item(nowhere, new Expr.Column(nowhere, List.of(), true), null);
        return new Query.Select(
                span,
                null,
                Clause.absent(start),
                new Clause<>(nowhere, List.of(star)),
                new Clause<>(span, List.of(table)),
                in.absent(),
                in.absent(),
                in.absent(),
                in.absent(),
                Tails.none(in));
    }

    private static Clause<Expr> distinct(Tokens in) {
        int start = in.start();
        if (in.accept("all") || !in.accept("distinct")) {
            return in.absent();
        }
        List<Expr> on = in.accept("on") ? in.parenthesizedList(Expressions::expression) : List.of();
        return new Clause<>(in.spanFrom(start), on);
    }

    static Item item(Tokens in) {
        int start = in.start();
        if (in.accept("*")) {
            Span span = in.spanFrom(start);
            return new Item(span, new Expr.Column(span, List.of(), true), null);
        }
        Expr value = Expressions.expression(in);
        String alias = in.accept("as") || Keywords.isBareLabel(in.peek()) ? in.label() : null;
        return new Item(in.spanFrom(start), value, alias);
    }

    private static void into(Tokens in) {
        int start = in.start();
        if (!in.accept("into")) {
            return;
        }
        boolean temporary = false;
        // Each of these words may also be the table's name.
        while (in.peek(1).is("table") || Keywords.namesColumn(in.peek(1))) {
            if (in.acceptAny("temp", "temporary")) {
                temporary = true;
            } else if (!in.acceptAny("local", "global", "unlogged")) {
                break;
            }
        }
        in.accept("table");
        Name name = in.name();
        in.found(new Tokens.Into(in.spanFrom(start), name, temporary));
    }

    private static Expr groupingItem(Tokens in) {
        in.acceptAny("all", "distinct");
        int start = in.start();
        if (in.accept("(", ")")) {
            return new Expr.Other(in.spanFrom(start), Expr.Other.Form.GROUPING_SET, "", List.of());
        }
        if (!in.at("rollup", "(") && !in.at("cube", "(") && !in.at("grouping", "sets")) {
            return Expressions.expression(in);
        }
        in.descend();
        in.accept("grouping");
        String label = in.label();
        List<Expr> parts = in.parenthesizedList(Reads::groupingItem);
        in.ascend();
        return new Expr.Other(in.spanFrom(start), Expr.Other.Form.GROUPING_SET, label, parts);
    }
}
