package dev.cleave.plan.random;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** The items of FROM, and joins of them. */
final class Sources {
    /** A FROM list, and the items that expressions can name. */
    record From(String sql, List<Source> sources) {
        static From of(Source only) {
            return new From(only.sql(), List.of(only));
        }
    }

    private final Dice dice;
    private final Scheme scheme;
    private final Queries queries;
    private final Expressions expressions;
    private final List<String> withQueries = new ArrayList<>();
    private int names;

    Sources(Dice dice, Scheme scheme, Queries queries, Expressions expressions) {
        this.dice = dice;
        this.scheme = scheme;
        this.queries = queries;
        this.expressions = expressions;
    }

    static List<Source> concat(List<Source> first, List<Source> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }

    Source named(String sql) {
        String name = "s" + ++names;
        return new Source(sql + " " + name, name, false);
    }

    /** Makes something that has a new WITH query, whose name it is given, among its sources. */
    String with(Function<String, String> maker) {
        String name = "w" + ++names;
        withQueries.add(name);
        String made = maker.apply(name);
        withQueries.remove(name);
        return made;
    }

    From from(int depth, List<Source> outer) {
        return dice.part(() -> {
            From from = From.of(source(depth, outer));
            while (from.sources().size() <= depth && dice.oneIn(2)) {
                from = join(from, depth, outer);
            }
            return from;
        });
    }

    Source source(int depth, List<Source> outer) {
        return dice.part(() -> switch (dice.roll(depth > 0 ? 12 : 1)) {
            case 8, 9, 10 -> named("(" + queries.query(depth - 1, outer) + ")");
            case 11 -> joinUsing(depth - 1, outer);
            default -> dice.oneIn(12) ? swapped(named(relation())) : named(relation());
        });
    }

    /** The only item of a FROM, perhaps without its alias and with bare column names. */
    Source respelled(Source only, boolean correlated) {
        boolean bare = dice.oneIn(2);
        if (correlated || !only.sql().matches("\\w+ s\\d+") || !dice.oneIn(3)) {
            return new Source(only.sql(), only.name(), bare);
        }
        String table = only.sql().replace(" " + only.name(), "");
        String name = !withQueries.contains(table) && dice.oneIn(3) ? "public." + table : table;
        return new Source(name, name, bare);
    }

    /** Calls the key by the name of another column. */
    private static Source swapped(Source table) {
        return new Source(table.sql() + " (a, k)", table.name(), false);
    }

    private String relation() {
        if (!withQueries.isEmpty() && !dice.oneIn(3)) {
            return dice.pick(withQueries);
        }
        Scheme of = !queries.close && dice.oneIn(3) ? dice.pick(List.of(Scheme.values())) : scheme;
        return switch (dice.roll(18)) {
            case 6, 7, 8, 9, 10 -> of.keyed();
            case 11, 12 -> "replicated";
            case 13 -> queries.close ? "replicated" : "plain";
            case 14, 15, 16 -> of.keyspace() + dice.pick("_some", "_by_key", "_by_b", "_joined");
            case 17 ->
                dice.pick(
                        "(SELECT i AS k, i % 3 AS a, 1 AS b, text 'DE' AS t FROM generate_series(1, 4) i)",
                        "(SELECT * FROM (VALUES (1, 2, 3, 'US'), (NULL, 1, 1, 'fr'), (7, 7, 0, NULL)) v (k, a, b, t))");
            default -> of.heap();
        };
    }

    private From join(From left, int depth, List<Source> outer) {
        String join = joinKind();
        boolean keepsNoRight = join.equals("JOIN") || join.equals("LEFT JOIN");
        boolean lateral = keepsNoRight && dice.oneIn(6);
        From right = lateral ? From.of(lateral(left.sources(), depth)) : rightSide(depth, outer);
        List<Source> both = concat(left.sources(), right.sources());
        String on = expressions.link(left.sources(), dice.pick(right.sources()));
        if (lateral && !dice.oneIn(3)) {
            on = "true";
        } else if (keepsNoRight && dice.oneIn(12)) {
            on = "(%s OR %s)".formatted(on, expressions.link(left.sources(), dice.pick(right.sources())));
        } else if (keepsNoRight && dice.oneIn(12)) {
            on = "(%1$s AND %2$s OR %1$s AND %3$s)"
                    .formatted(on, expressions.condition(0, both), expressions.condition(0, both));
        } else if (dice.oneIn(3)) {
            on += " AND " + expressions.condition(keepsNoRight && dice.oneIn(4) ? depth : 0, both);
        }
        return new From("%s %s %s ON %s".formatted(left.sql(), join, right.sql(), on), both);
    }

    private From rightSide(int depth, List<Source> outer) {
        From side = From.of(source(depth, outer));
        if (!dice.oneIn(8)) {
            return side;
        }
        From joined = dice.part(() -> join(side, 0, List.of()));
        return new From("(" + joined.sql() + ")", joined.sources());
    }

    private Source lateral(List<Source> left, int depth) {
        if (depth > 0 && !dice.oneIn(5)) {
            return named("LATERAL (" + queries.query(depth - 1, left) + ")");
        }
        Source rows = named("unnest(ARRAY[%s, 2], '{1}'::int[], '{3,4}'::int[], ARRAY[%s])"
                .formatted(expressions.column(left), expressions.text(left)));
        return new Source(rows.sql() + " (k, a, b, t)", rows.name(), false);
    }

    /** The join has a name of its own, and the right side no columns but those that are merged. */
    private Source joinUsing(int depth, List<Source> outer) {
        String shared = String.join(", ", dice.oneIn(3) ? List.of("a") : scheme.key());
        Source left = source(depth, outer);
        Source right = named(
                "(SELECT %s FROM %s)".formatted(shared, source(depth, outer).sql()));
        return named("(%s %s %s USING (%s))".formatted(left.sql(), joinKind(), right.sql(), shared));
    }

    private String joinKind() {
        return dice.pick("JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN");
    }
}
