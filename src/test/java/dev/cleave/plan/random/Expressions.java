package dev.cleave.plan.random;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** Values and conditions. They lean towards what tempts a planner: keys, equalities and NULLs. */
final class Expressions {
    private final Dice dice;
    private final Scheme scheme;
    private final Queries queries;

    Expressions(Dice dice, Scheme scheme, Queries queries) {
        this.dice = dice;
        this.scheme = scheme;
        this.queries = queries;
    }

    /** Marked, so that {@link Sample} can make it a parameter. */
    String constant() {
        return "#" + dice.roll(10);
    }

    String column(List<Source> sources) {
        return dice.pick(sources).column(dice.pick("k", "k", "k", "a", "a", "b"));
    }

    /** Most often the column itself. */
    String number(String column, int depth, List<Source> sources) {
        return dice.part(() -> {
            String own = dice.pick(sources).column(column);
            return switch (dice.roll(depth > 0 ? 24 : 22)) {
                case 15, 16 -> column(sources);
                case 17 -> "(%s + 1)".formatted(own);
                case 18 -> "coalesce(%s, %s)".formatted(own, dice.oneIn(2) ? column(sources) : "3");
                case 19 ->
                    dice.pick("(@ % 3)", "nullif(@, 2)", "@::bigint", "@::smallint", "@::numeric")
                            .replace("@", own);
                case 20 -> "CASE WHEN %s THEN %s END".formatted(condition(depth, sources), own);
                case 21 -> "CASE WHEN @ <> 0 THEN 9 / @::int END".replace("@", own);
                case 22, 23 -> scalar(depth, sources);
                default -> own;
            };
        });
    }

    String text(List<Source> sources) {
        Source source = dice.pick(sources);
        String own = source.column("t");
        return switch (dice.roll(20)) {
            case 17, 18 ->
                dice.pick("lower(@)", "coalesce(@, 'US')", "(@ || 'x')", "@::varchar(2)::text")
                        .replace("@", own);
            case 19 -> source.name().contains(".") ? own : "left(%s::text, 12)".formatted(source.name());
            default -> own;
        };
    }

    /** An equality that a join could use: on the whole key, on a part of it, or off it. */
    String link(List<Source> left, Source right) {
        return dice.part(() -> {
            Source other = dice.pick(left);
            return switch (queries.close && !dice.oneIn(6) ? 0 : dice.roll(12)) {
                case 5 -> "(%s) = (%s)".formatted(other.columns(scheme.key()), right.columns(scheme.key()));
                case 6, 7, 8 -> column(left) + " = " + column(List.of(right));
                case 9, 10 -> equal(other, right, List.of(dice.pick("a", "b")));
                case 11 -> number("k", 0, List.of(other)) + " + 0 = " + column(List.of(right));
                default -> equal(other, right, scheme.key());
            };
        });
    }

    static String equal(Source left, Source right, List<String> columns) {
        return columns.stream()
                .map(column -> left.column(column) + " = " + right.column(column))
                .collect(joining(" AND "));
    }

    String condition(int depth, List<Source> sources) {
        return dice.part(() -> {
            String column = column(sources);
            return switch (dice.roll(depth > 0 ? 26 : 16)) {
                case 0, 1 -> column + dice.pick(" > ", " < ", " <= ", " >= ", " <> ") + constant();
                case 2 -> column + " = " + constant();
                case 3 -> wholeKey(dice.pick(sources));
                case 4 -> column + dice.pick(" IN (", " NOT IN (") + constant() + ", " + constant() + ", 4)";
                case 5 -> column + dice.pick(" IS NOT NULL", " IS NULL", " BETWEEN 2 AND 6", " = ANY ('{1,5,NULL}')");
                case 6 -> column + dice.pick(" = ", " < ", " <> ", " IS NOT DISTINCT FROM ") + column(sources);
                case 7 ->
                    text(sources) + dice.pick(" = 'DE'", " <> 'US'", " IN ('fr', 'US')", " LIKE 'D%'", " IS NULL");
                case 8, 9 -> "(%s OR %s)".formatted(condition(depth, sources), condition(0, sources));
                case 10, 11 -> condition(depth, sources) + " AND " + condition(0, sources);
                case 12 -> "(%s) IS %s".formatted(condition(depth, sources), dice.pick("NOT TRUE", "NULL", "FALSE"));
                case 13 ->
                    "(%s) %s (%s, 2)"
                            .formatted(dice.pick(sources).columns(List.of("k", "a")), dice.pick("<", ">="), constant());
                case 14 -> "coalesce(%s, 0) < %s".formatted(column, constant());
                case 15 ->
                    "(%s AND %s OR %s AND %s)"
                            .formatted(
                                    condition(0, sources),
                                    condition(0, sources),
                                    condition(0, sources),
                                    condition(0, sources));
                default -> ofSubquery(column, depth, sources);
            };
        });
    }

    /** An integer. */
    String aggregate(String column, List<Source> sources) {
        return dice.part(() -> dice.pick(
                        "min(@)?",
                        "max(@)?",
                        "count(*)?",
                        "count(@)?",
                        "sum(@)?",
                        "count(DISTINCT @)?",
                        "sum(DISTINCT @)?",
                        "round(avg(@)?)",
                        "bit_xor(@::int)?",
                        "(bool_and(@ > 1)?)::int",
                        "percentile_disc(0.5) WITHIN GROUP (ORDER BY @)?",
                        "(max(@)? - min(@))")
                .replace("@", number(column, 0, sources))
                .replace("?", filter(sources)));
    }

    String textAggregate(List<Source> sources) {
        return dice.part(() -> dice.pick("min(@)?", "max(@)?", "left(string_agg(DISTINCT @, ',' ORDER BY @)?, 20)")
                .replace("@", text(sources))
                .replace("?", filter(sources)));
    }

    /** Of any type that can be ordered. */
    String anyAggregate(List<Source> sources) {
        return dice.part(() -> dice.pick(
                        "avg(@)?",
                        "avg(DISTINCT @)?",
                        "avg(@ / 7.0)?",
                        "sum(@ * 1.50)?",
                        "sum(@::float8)?",
                        "avg(@::float4)?",
                        "avg(@ * interval '1 day 1 hour')?",
                        "max(date '2026-01-01' + @::int)?",
                        "min(ARRAY[@, 1])?",
                        "var_samp(@)?",
                        "stddev_pop(@)?",
                        "regr_count(@, 1)?",
                        "every(@ < 8)?",
                        "array_agg(@ ORDER BY @ DESC)?",
                        "array_agg(DISTINCT @)?",
                        "jsonb_agg(@ ORDER BY @)?",
                        "string_agg(@::text, '' ORDER BY @)?",
                        "mode() WITHIN GROUP (ORDER BY @)?",
                        "percentile_cont(0.25) WITHIN GROUP (ORDER BY @)?",
                        "rank(3) WITHIN GROUP (ORDER BY @)?")
                .replace("@", number("b", 0, sources))
                .replace("?", filter(sources)));
    }

    private String filter(List<Source> sources) {
        return dice.oneIn(6) ? " FILTER (WHERE " + condition(0, sources) + ")" : "";
    }

    private String wholeKey(Source source) {
        return scheme.key().stream()
                .map(column -> source.column(column) + " = " + (column.equals("t") ? "'DE'" : constant()))
                .collect(joining(" AND "));
    }

    private String ofSubquery(String column, int depth, List<Source> sources) {
        String in = dice.pick(" IN ", " IN ", " NOT IN ");
        return switch (dice.roll(9)) {
            case 0, 1, 2 -> dice.pick("", "NOT ") + "EXISTS " + queries.subquery("1", depth, sources, !dice.oneIn(6));
            case 3, 4 -> column + in + queries.subquery(dice.pick("@.k", "@.a"), depth, sources, dice.oneIn(4));
            case 5 ->
                "(%s)".formatted(dice.pick(sources).columns(scheme.key()))
                        + in
                        + queries.subquery("@." + String.join(", @.", scheme.key()), depth, sources, dice.oneIn(4));
            case 6 ->
                column
                        + dice.pick(" > ALL ", " < ANY ", " <> ALL ")
                        + queries.subquery("@.a", depth, sources, dice.oneIn(2));
            default -> column + dice.pick(" = ", " < ", " >= ") + scalar(depth, sources);
        };
    }

    private String scalar(int depth, List<Source> sources) {
        boolean correlated = dice.oneIn(2);
        return switch (dice.roll(4)) {
            case 2 -> queries.subquery("@.k", depth, sources, correlated).replaceFirst("\\)$", " ORDER BY 1 LIMIT 1)");
            case 3 -> "cardinality(ARRAY" + queries.subquery("@.a", depth, sources, correlated) + ")";
            default ->
                queries.subquery(
                        dice.pick("max(@.k)", "count(*)", "min(@.a)", "round(avg(@.b))"), depth, sources, correlated);
        };
    }
}
