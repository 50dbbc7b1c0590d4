package dev.cleave.plan.random;

import dev.cleave.plan.random.Sources.From;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Reads. {@code depth} is how much further they may nest, and {@code outer} is what they may be correlated with. */
final class Queries {
    final Expressions expressions;
    final Sources sources;
    /** Whether nearly all is on the key of one keyspace, so that even deep queries tempt the planner to push them down. */
    final boolean close;

    private final Dice dice;
    private final Scheme scheme;

    /** @param scheme that of most of the tables */
    Queries(Dice dice, Scheme scheme) {
        this.dice = dice;
        this.scheme = scheme;
        close = dice.oneIn(3);
        expressions = new Expressions(dice, scheme, this);
        sources = new Sources(dice, scheme, this, expressions);
    }

    /** Can be followed by ORDER BY, and perhaps has a fifth column. */
    String outermost(int depth) {
        return switch (dice.roll(12)) {
            case 9, 10 -> grouped(body(depth, List.of()), true);
            case 11 -> sortedByHiddenColumns(body(depth, List.of()));
            default -> unordered(depth, List.of());
        };
    }

    /** Locks what it returns. */
    String locking(int depth) {
        Source table = sources.named(dice.pick(scheme.heap(), scheme.keyed(), scheme.keyspace() + "_some"));
        return "SELECT * FROM %s WHERE %s%s LIMIT %s %s"
                .formatted(
                        table.sql(),
                        expressions.condition(depth, List.of(table)),
                        order(),
                        expressions.constant(),
                        dice.pick("FOR UPDATE", "FOR SHARE", "FOR UPDATE SKIP LOCKED"));
    }

    String query(int depth, List<Source> outer) {
        return dice.part(() -> unordered(depth, outer) + (dice.oneIn(7) ? order() + page() : ""));
    }

    /** In parentheses, with {@code @} in the select list for one of its sources. */
    String subquery(String select, int depth, List<Source> outer, boolean correlated) {
        return dice.part(() -> {
            List<Source> seen =
                    correlated ? outer.stream().map(Source::qualified).toList() : List.of();
            Body body = body(depth - 1, seen, dice.oneIn(3) ? depth : depth - 1);
            return "(SELECT " + select.replace("@", dice.pick(body.sources()).name()) + body.sql() + ")";
        });
    }

    /** By all four columns, so that only equal rows tie. */
    String order() {
        List<String> columns = new ArrayList<>(dice.oneIn(2) ? Source.COLUMNS : List.of("1", "2", "3", "4"));
        Collections.swap(columns, 0, dice.oneIn(2) ? dice.roll(4) : 0);
        columns.replaceAll(column -> column + dice.pick("", "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"));
        return " ORDER BY " + String.join(", ", columns);
    }

    String page() {
        return switch (dice.roll(6)) {
            case 3 -> " LIMIT %s OFFSET %d".formatted(expressions.constant(), dice.roll(4));
            case 4 -> " OFFSET " + expressions.constant();
            case 5 -> " FETCH FIRST %d ROWS WITH TIES".formatted(1 + dice.roll(6));
            default -> " LIMIT " + dice.pick("4", expressions.constant(), expressions.constant() + " + 1");
        };
    }

    /** FROM and WHERE. */
    private record Body(String sql, List<Source> sources, int depth) {}

    private Body body(int depth, List<Source> outer) {
        return body(depth, outer, depth);
    }

    private Body body(int depth, List<Source> outer, int fromDepth) {
        From from = sources.from(fromDepth, dice.oneIn(4) ? outer : List.of());
        List<Source> own = from.sources();
        String list = from.sql();
        List<String> where = new ArrayList<>();
        if (own.size() <= depth && dice.oneIn(6)) {
            Source more = sources.source(depth, List.of());
            list += ", " + more.sql();
            where.add(expressions.link(own, more));
            own = Sources.concat(own, List.of(more));
        }
        if (own.size() == 1) {
            own = List.of(sources.respelled(own.get(0), !outer.isEmpty()));
            list = own.get(0).sql();
        }
        if (!outer.isEmpty() && !dice.oneIn(6)) {
            where.add(expressions.link(outer, dice.pick(own)));
        }
        if (dice.roll(5) > 1) {
            where.add(expressions.condition(depth, dice.oneIn(3) ? Sources.concat(own, outer) : own));
        }
        return new Body(" FROM " + list + (where.isEmpty() ? "" : " WHERE " + String.join(" AND ", where)), own, depth);
    }

    private String unordered(int depth, List<Source> outer) {
        return switch (dice.roll(depth > 0 ? 21 : 17)) {
            case 7, 8, 9, 10 -> grouped(body(depth, outer), false);
            case 11 -> "SELECT DISTINCT " + columns(body(depth, outer));
            case 12 -> distinctOn(body(depth, outer));
            case 13, 14 -> windowed(body(depth, outer));
            case 15, 16 ->
                "SELECT %s %s (%s)"
                        .formatted(
                                columns(body(Math.max(0, depth - 1), outer)),
                                dice.pick("UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL"),
                                query(Math.max(0, depth - 1), outer));
            case 17, 18, 19 -> with(depth, outer);
            case 20 -> recursive(depth);
            default -> "SELECT " + columns(body(depth, outer));
        };
    }

    private String columns(Body body) {
        // The columns of one source are more likely to keep its key.
        List<Source> from = dice.oneIn(2) ? body.sources() : List.of(dice.pick(body.sources()));
        if (from.size() == 1
                && !from.get(0).sql().contains(" USING (")
                && !from.get(0).sql().endsWith("(a, k)")
                && dice.oneIn(3)) {
            return (body.sources().size() == 1 ? "*" : from.get(0).name() + ".*") + body.sql();
        }
        return select(
                        expressions.number("k", body.depth(), from),
                        expressions.number("a", body.depth(), from),
                        expressions.number("b", body.depth(), body.sources()),
                        expressions.text(from))
                + body.sql();
    }

    /**
     * Before version 18, PostgreSQL takes a column that WHERE fixes for constant even above grouping sets, and so sorts it
     * wrongly. Such sets are therefore of expressions, or else lie in a subquery.
     */
    private String grouped(Body body, boolean fifth) {
        List<Source> all = body.sources();
        List<Source> one = List.of(dice.pick(all));
        List<String> by = keyOr(List.of(
                scheme.key(), List.of(), List.of(), List.of("k"), List.of("a"), List.of("t"), List.of("a", "b")));
        boolean sets = !by.isEmpty() && dice.oneIn(3);
        boolean fenced = sets && dice.oneIn(2);
        List<String> groups = new ArrayList<>();
        List<String> shown = new ArrayList<>();
        for (String column : Source.COLUMNS) {
            boolean text = column.equals("t");
            if (by.contains(column)) {
                String value = text ? expressions.text(one) : expressions.number(column, 0, one);
                groups.add(sets && !fenced ? value + (text ? " || ''" : " * 1") : value);
                shown.add(groups.get(groups.size() - 1));
            } else {
                shown.add(text ? expressions.textAggregate(all) : expressions.aggregate(column, all));
            }
        }
        String list = String.join(", ", groups);
        if (!by.isEmpty() && !by.contains("b") && dice.oneIn(8)) {
            shown.set(
                    2, dice.pick("GROUPING(" + list + ")", "sum(count(*)) OVER ()", "rank() OVER (ORDER BY count(*))"));
        }
        if (!by.isEmpty()
                && !by.contains("b")
                && groups.get(0).matches("s\\d+\\.[kab]")
                && dice.oneIn(4)
                && !one.get(0).sql().contains(" USING (")) {
            shown.set(2, ofGroup(groups.get(0)));
        }
        String grouping = sets
                ? dice.pick("ROLLUP (@)", "CUBE (@)", "GROUPING SETS ((@), (), (@))", groups.get(0) + ", CUBE (@)")
                : "@";
        String positions =
                String.join(", ", by.stream().map(Queries::positionOf).toList());
        String query = (!fenced && dice.oneIn(12) ? "SELECT DISTINCT " : "SELECT ")
                + select(shown.toArray(String[]::new))
                + (fifth ? ", " + expressions.anyAggregate(all) + " AS fifth" : "")
                + body.sql()
                + (by.isEmpty() ? "" : " GROUP BY " + grouping.replace("@", !sets && dice.oneIn(2) ? positions : list))
                + (dice.oneIn(5) ? having(body) : "");
        return fenced ? "SELECT * FROM " + sources.named("(" + query + ")").sql() : query;
    }

    /** A subquery that is correlated with a column of GROUP BY. */
    private String ofGroup(String column) {
        Source other = sources.source(0, List.of());
        return "(SELECT %s FROM %s WHERE %s = %s)"
                .formatted(
                        expressions.aggregate("b", List.of(other)),
                        other.sql(),
                        expressions.column(List.of(other)),
                        column);
    }

    private List<String> keyOr(List<List<String>> others) {
        return dice.oneIn(close ? 6 : 1) ? dice.pick(others) : scheme.key();
    }

    private String having(Body body) {
        String bound = body.depth() > 0 && dice.oneIn(2)
                ? subquery("min(@.a)", body.depth(), List.of(), false)
                : expressions.constant();
        return " HAVING " + expressions.aggregate("b", body.sources()) + dice.pick(" < ", " > ") + bound;
    }

    private String sortedByHiddenColumns(Body body) {
        String hidden = expressions.number(
                "a", 0, body.sources().stream().map(Source::qualified).toList());
        return "SELECT * FROM (SELECT %s ORDER BY -%s, 1, 2, 3, 4%s) q".formatted(columns(body), hidden, page());
    }

    private String distinctOn(Body body) {
        List<String> on = keyOr(List.of(scheme.key(), List.of("a"), List.of("k")));
        String first = String.join(", ", on.stream().map(Queries::positionOf).toList());
        String query = "SELECT DISTINCT ON (%1$s) %2$s ORDER BY %1$s, 3 DESC, 1, 2, 4".formatted(first, columns(body));
        return "SELECT * FROM " + sources.named("(" + query + ")").sql();
    }

    private String windowed(Body body) {
        Source shown = dice.pick(body.sources());
        String partition = dice.pick(
                "PARTITION BY " + shown.columns(scheme.key()),
                "PARTITION BY " + expressions.column(body.sources()),
                "");
        String order = " ORDER BY " + expressions.column(body.sources()) + dice.pick("", " DESC");
        // Rows that tie in this order show the same values, so it does not matter which gets which number.
        String total = partition + " ORDER BY " + shown.columns(List.of("b", "k", "a", "t"));
        String window = dice.pick(
                "count(*) OVER (%s)".formatted(partition),
                "sum(%s) OVER (%s)".formatted(shown.column("b"), partition + order),
                "rank() OVER (%s)".formatted(partition + order),
                "row_number() OVER (%s)".formatted(total),
                "lag(%s) OVER (%s)".formatted(shown.column("b"), total),
                "sum(%s) OVER (%s ROWS 1 PRECEDING)".formatted(shown.column("b"), total));
        return "SELECT " + select(shown.column("k"), shown.column("a"), window, shown.column("t")) + body.sql();
    }

    private String with(int depth, List<Source> outer) {
        String first = query(depth - 1, dice.oneIn(3) ? outer : List.of());
        String kind = dice.pick("", "", "MATERIALIZED ", "NOT MATERIALIZED ");
        return sources.with(
                name -> "WITH %s AS %s(%s) SELECT %s".formatted(name, kind, first, columns(body(depth, outer))));
    }

    private String recursive(int depth) {
        Source start = sources.source(depth - 1, List.of());
        Source step = sources.source(0, List.of());
        return sources.with(
                name -> """
                WITH RECURSIVE %1$s (k, a, b, t) AS (SELECT k::int, a::int, 0, t FROM %2$s WHERE k < 3 UNION \
                SELECT %4$s.a::int, %4$s.k::int, %1$s.b + 1, %1$s.t FROM %1$s JOIN %3$s ON %4$s.k = %1$s.k WHERE %1$s.b < 2) \
                SELECT %5$s""".formatted(name, start.sql(), step.sql(), step.name(), columns(body(0, List.of()))));
    }

    private static String positionOf(String column) {
        return Integer.toString(Source.COLUMNS.indexOf(column) + 1);
    }

    private static String select(String... values) {
        return "%s AS k, %s AS a, %s AS b, %s AS t".formatted((Object[]) values);
    }
}
