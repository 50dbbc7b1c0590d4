package dev.cleave.sql;

import dev.cleave.sql.Expr.Literal;
import dev.cleave.sql.Expr.Other;
import dev.cleave.sql.Expr.Subquery;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The expressions that operators join: constants, columns, calls, and all that brings its own brackets. */
final class Operands {
    private Operands() {}

    static Expr operand(Tokens in) {
        int start = in.start();
        return switch (in.peek().kind()) {
            case INTEGER -> literal(in, Literal.Kind.INTEGER);
            case DECIMAL -> literal(in, Literal.Kind.DECIMAL);
            case STRING -> literal(in, Literal.Kind.STRING);
            case BYTE_STRING -> literal(in, Literal.Kind.BYTE_STRING);
            case BITS -> literal(in, Literal.Kind.BITS);
            case PARAMETER -> {
                int number = Integer.parseInt(in.next().value());
                yield indirection(in, start, new Expr.Parameter(in.spanFrom(start), number));
            }
            case WORD -> {
                Expr special = startingWithKeyword(in, start);
                yield special != null ? special : named(in, start);
            }
            case QUOTED_NAME -> named(in, start);
            default -> parenthesized(in, start);
        };
    }

    private static Expr literal(Tokens in, Literal.Kind kind) {
        int start = in.start();
        String value = in.next().value();
        return new Literal(in.spanFrom(start), kind, kind == Literal.Kind.NULL ? "" : value);
    }

    private static @Nullable Expr startingWithKeyword(Tokens in, int start) {
        boolean parenthesis = in.peek(1).is("(");
        return switch (in.word()) {
            case "true", "false" -> literal(in, Literal.Kind.BOOLEAN);
            case "null" -> literal(in, Literal.Kind.NULL);
            case "default" -> {
                in.next();
                yield new Other(in.spanFrom(start), Other.Form.DEFAULT, "", List.of());
            }
            case "case" -> caseExpression(in, start);
            case "cast", "treat" -> parenthesis ? cast(in, start) : null;
            case "exists" -> parenthesis && in.accept("exists") ? subquery(in, start, Subquery.Kind.EXISTS) : null;
            case "row" -> parenthesis ? overlaps(in, start, row(in)) : null;
            case "array" -> {
                in.next();
                yield parenthesis ? subquery(in, start, Subquery.Kind.ARRAY) : array(in, start);
            }
            default -> {
                Expr call = SpecialCalls.optional(in);
                yield call != null ? call : standardTypedLiteral(in, start);
            }
        };
    }

    /** Such as {@code timestamp with time zone '...'}. Without the string, {@code timestamp} is a column. */
    private static @Nullable Expr standardTypedLiteral(Tokens in, int start) {
        int mark = in.mark();
        TypeName type = Types.standardType(in);
        if (type == null || !in.peek().isString()) {
            in.require(in.mark() <= mark + 1);
            in.reset(mark);
            return null;
        }
        Expr text = operand(in);
        if (type.name().last().equals("interval") && Types.intervalFields(in)) {
            type = new TypeName(type.span(), type.name(), true, false);
        }
        return new Expr.Cast(in.spanFrom(start), text, type);
    }

    private static Expr named(Tokens in, int start) {
        Token first = in.peek();
        Name name = in.name();
        Expr.Call call = in.at("(") ? Calls.call(in, name) : null;
        if (in.peek().isString()) {
            TypeName type = new TypeName(in.spanFrom(start), name, call != null, false);
            Expr text = operand(in);
            return new Expr.Cast(in.spanFrom(start), text, type);
        }
        if (call != null) {
            return call;
        }
        in.require(Keywords.namesColumn(first));
        if (in.at(".") && in.accept(".", "*")) {
            return new Expr.Column(in.spanFrom(start), name.parts(), true);
        }
        return indirection(in, start, new Expr.Column(name.span(), name.parts(), false));
    }

    private static Expr parenthesized(Tokens in, int start) {
        if (in.atSubquery()) {
            return indirection(in, start, subquery(in, start, Subquery.Kind.SCALAR));
        }
        List<Expr> fields = in.parenthesizedList(Expressions::expression);
        return fields.size() == 1
                ? indirection(in, start, fields.get(0))
                : overlaps(in, start, new Expr.Row(in.spanFrom(start), fields));
    }

    static Expr subquery(Tokens in, int start, Subquery.Kind kind) {
        Query query = Reads.parenthesized(in);
        return new Subquery(in.spanFrom(start), kind, query);
    }

    static Expr.Row row(Tokens in) {
        int start = in.start();
        List<Expr> fields =
                in.accept("row") && in.accept("(", ")") ? List.of() : in.parenthesizedList(Expressions::expression);
        return new Expr.Row(in.spanFrom(start), fields);
    }

    private static Expr overlaps(Tokens in, int start, Expr.Row left) {
        if (!in.accept("overlaps")) {
            return left;
        }
        List<Expr> arguments = new ArrayList<>(left.fields());
        arguments.addAll(row(in).fields());
        return SpecialCalls.call(in, start, "overlaps", arguments);
    }

    private static Expr indirection(Tokens in, int start, Expr base) {
        Expr value = base;
        while (in.at("[") || in.at(".")) {
            List<Expr> parts = new ArrayList<>(List.of(value));
            if (in.accept(".")) {
                String field = in.accept("*") ? "*" : in.label();
                value = new Other(in.spanFrom(start), Other.Form.FIELD, field, List.copyOf(parts));
            } else {
                subscript(in, parts);
                value = new Other(in.spanFrom(start), Other.Form.SUBSCRIPT, "", List.copyOf(parts));
            }
        }
        return value;
    }

    static void subscript(Tokens in, List<Expr> bounds) {
        in.expect("[");
        if (!in.at(":")) {
            bounds.add(Expressions.expression(in));
        }
        if (in.accept(":") && !in.at("]")) {
            bounds.add(Expressions.expression(in));
        }
        in.expect("]");
    }

    private static Expr array(Tokens in, int start) {
        in.descend();
        in.expect("[");
        List<Expr> elements = in.at("]")
                ? List.of()
                : in.list(in.at("[") ? inner -> array(inner, inner.start()) : Expressions::expression);
        in.expect("]");
        in.ascend();
        return new Expr.Array(in.spanFrom(start), elements);
    }

    private static Expr cast(Tokens in, int start) {
        in.next();
        in.expect("(");
        Expr operand = Expressions.expression(in);
        in.expect("as");
        TypeName type = Types.type(in);
        in.expect(")");
        return new Expr.Cast(in.spanFrom(start), operand, type);
    }

    private static Expr caseExpression(Tokens in, int start) {
        in.next();
        List<Expr> parts = new ArrayList<>();
        if (!in.at("when")) {
            parts.add(Expressions.expression(in));
        }
        do {
            in.expect("when");
            parts.add(Expressions.expression(in));
            in.expect("then");
            parts.add(Expressions.expression(in));
        } while (in.at("when"));
        boolean hasElse = in.accept("else");
        if (hasElse) {
            parts.add(Expressions.expression(in));
        }
        in.expect("end");
        return new Other(in.spanFrom(start), Other.Form.CASE, hasElse ? "else" : "", List.copyOf(parts));
    }
}
