package dev.cleave.plan.exchange;

import dev.cleave.model.Schema;
import dev.cleave.partition.KeyType;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Block;
import dev.cleave.plan.bind.ExpressionBinder;
import dev.cleave.sql.Expr;
import dev.cleave.sql.From;
import dev.cleave.sql.Query;
import dev.cleave.sql.Span;
import dev.cleave.sql.Syntax;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells what may be evaluated although PostgreSQL might have skipped it: what has no effect, and raises no error short
 * of an overflow. A division, a cast and most functions may fail on just the rows that the statement guards against.
 */
public final class Harmless {
    private static final Set<String> OPERATORS = Set.of(
            "=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "||", "->", "->>", "@>", "<@", "&&", "AND", "OR", "NOT",
            "IS", "IN", "BETWEEN");

    private static final Set<String> FUNCTIONS = Set.of("""
            count sum avg min max bool_and bool_or every stddev stddev_pop stddev_samp variance var_pop var_samp \
            string_agg array_agg json_agg jsonb_agg bit_and bit_or row_number rank dense_rank grouping coalesce nullif greatest least abs round floor ceil trunc \
            lower upper length btrim ltrim rtrim left right concat md5 now current_date current_timestamp localtimestamp\
            """.split(" "));

    /** Whether these fail does not depend on their first argument. */
    private static final Set<String> WITH_CONSTANTS = Set.of("substring", "substr", "mod");

    private static final Set<String> BY_UNIT = Set.of("extract", "date_part", "date_trunc");
    private static final Set<String> WIDE_TYPES = Set.of("text", "numeric", "int8", "bigint", "float8");

    private final Analysis analysis;
    private final Set<Syntax> filters = Collections.newSetFromMap(new IdentityHashMap<>());

    public Harmless(Analysis analysis) {
        this.analysis = analysis;
    }

    /** For a piece. PostgreSQL tests a table's own conditions as it reads the rows, so those count as harmless. */
    Harmless(Analysis analysis, Piece piece) {
        this(analysis);
        if (!isGuarded(piece.frame().block(), piece.query().span())) {
            analysis.referencesIn(piece.extent()).forEach(table -> filters.addAll(table.filters));
        }
    }

    /** Whether a place in a query stands under a CASE, a COALESCE or an OR, which may spare it from being evaluated. */
    static boolean isGuarded(@Nullable Block block, Span place) {
        return block != null
                && ((block.select != null && guards(block.select, place)) || isGuarded(block.parent, place));
    }

    public boolean test(Syntax node) {
        return filters.contains(node)
                || (isHarmlessItself(node) && node.children().stream().allMatch(this::test));
    }

    private static boolean guards(Syntax node, Span place) {
        return node.span().contains(place)
                && ((node instanceof Expr.Other other && other.form() == Expr.Other.Form.CASE)
                        || (node instanceof Expr.Call call && call.name().last().equals("coalesce"))
                        || (node instanceof Expr.Operator or && or.name().equals("OR"))
                        || node.children().stream().anyMatch(child -> guards(child, place)));
    }

    private boolean isHarmlessItself(Syntax node) {
        if (node instanceof Expr.Operator operator) {
            return isHarmless(operator);
        } else if (node instanceof Expr.Call call) {
            return isHarmless(call);
        } else if (node instanceof Expr.Cast cast) {
            KeyType from =
                    analysis.context.family(analysis.valueOf(cast.operand()).type());
            return isConstant(cast.operand())
                    || cast.type().name().last().equals("text")
                    || (from == KeyType.INT8
                            && WIDE_TYPES.contains(cast.type().name().last())
                            && !cast.type().hasModifiers())
                    || (from != null
                            && from != KeyType.TEXT
                            && cast.type().name().last().equals("date"));
        } else if (node instanceof Expr.Subquery subquery && subquery.kind() == Expr.Subquery.Kind.SCALAR) {
            return hasOneRow(subquery.query());
        } else if (node instanceof From.Table table) {
            return table.sample().items().isEmpty() && isHarmlessView(table);
        }
        return true;
    }

    private boolean isHarmless(Expr.Operator operator) {
        String symbol = operator.name().split(" ", -1)[0];
        if (ExpressionBinder.symbolsOf(operator.name()).stream()
                .anyMatch(each ->
                        !analysis.context.schema().operatorRoutines(each).isEmpty())) {
            return false;
        } else if (symbol.equals("/") || symbol.equals("%")) {
            return operator.operands().stream().skip(1).allMatch(Harmless::isDivisor);
        } else if (operator.name().contains("LIKE")) {
            return areConstantsAfterFirst(operator.operands());
        }
        return OPERATORS.contains(symbol);
    }

    private boolean isHarmless(Expr.Call call) {
        String name = call.name().last();
        return (call.special() || analysis.context.routines(call.name().parts()).isEmpty())
                && (FUNCTIONS.contains(name)
                        || (analysis.context.type(call.name().parts()) != null
                                && call.arguments().stream().allMatch(Harmless::isConstant))
                        || (WITH_CONSTANTS.contains(name) && areConstantsAfterFirst(call.arguments()))
                        || (BY_UNIT.contains(name)
                                && (call.special()
                                        || isConstant(call.arguments().get(0)))));
    }

    private boolean isHarmlessView(From.Table table) {
        return analysis.references.stream()
                .filter(reference -> reference.syntax.equals(table))
                .flatMap(reference -> Stream.ofNullable(reference.view))
                .allMatch(view -> view.body().pieces.stream().allMatch(piece -> test(piece.query())));
    }

    private boolean hasOneRow(Query query) {
        return query instanceof Query.Select select
                && ((!select.groupBy().isPresent()
                                && select.items().items().stream().anyMatch(this::aggregates))
                        || (select.tail().limit().item() instanceof Expr.Literal limit
                                && limit.value().equals("1")
                                && !select.tail().withTies()));
    }

    private boolean aggregates(Syntax node) {
        if (node instanceof Expr.Call call && call.over() == null) {
            Schema.BuiltIn builtIn = analysis.context.builtIn(call.name().parts());
            if (builtIn != null && builtIn.aggregate()) {
                return true;
            }
        }
        return !(node instanceof Expr.Subquery) && node.children().stream().anyMatch(this::aggregates);
    }

    private static boolean areConstantsAfterFirst(List<Expr> arguments) {
        return arguments.stream().skip(1).allMatch(Harmless::isConstant);
    }

    private static boolean isConstant(Expr value) {
        return value instanceof Expr.Literal
                || value instanceof Expr.Parameter
                || (value instanceof Expr.Cast cast && isConstant(cast.operand()));
    }

    private static boolean isDivisor(Expr value) {
        return (value instanceof Expr.Literal literal && literal.value().matches("[\\d.]*[1-9][\\d.]*"))
                || (value instanceof Expr.Call call
                        && call.name().last().equals("nullif")
                        && call.arguments().get(1) instanceof Expr.Literal zero
                        && zero.value().equals("0"));
    }
}
