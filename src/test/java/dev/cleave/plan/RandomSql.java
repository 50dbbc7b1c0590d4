package dev.cleave.plan;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/**
 * Makes statements over {@code schema.sql} that have exactly one right answer. They lean towards what tempts a planner
 * to prune: conditions on keys around outer joins, groups, limits and subqueries.
 */
final class RandomSql {
    /** Anything in FROM, as three integer columns of which the first is often a shard key. */
    private record Source(String sql, String key, String second, String third) {}

    private static final List<Source> TABLES = List.of(
            new Source("sales", "account", "kind", "qty"),
            new Source("sales", "account", "id", "kind"),
            new Source("visits", "account", "kind", "pages"),
            new Source("visits", "account", "pages", "kind"),
            new Source("accounts", "id", "id", "scores[3]"),
            new Source("readings", "account", "value", "value"),
            new Source("big_sales", "buyer", "id", "id"),
            new Source("by_account", "id", "sales", "sales"),
            new Source("by_kind", "kind", "sales", "sales"),
            new Source("stock", "kind", "account", "qty"),
            new Source("kinds", "id", "id", "id"),
            new Source("flags", "level", "level", "level"));

    private final Random random;
    private int aliases;

    RandomSql(long seed) {
        random = new Random(seed);
    }

    String read() {
        String query = query(2, List.of());
        return switch (random.nextInt(8)) {
            case 0 -> query + " ORDER BY 1, 2 DESC, 3 LIMIT " + number() + " OFFSET " + random.nextInt(3);
            case 1 -> "WITH w AS (" + query + ") SELECT * FROM w WHERE k = " + number();
            case 2 -> "WITH w AS (" + query + ") SELECT w.k, v.b FROM w JOIN w v ON v.k = w.a WHERE w.k = " + number();
            default -> query;
        };
    }

    /** A write to {@code visits}. */
    String write() {
        Source target = new Source("visits t", "t.account", "t.kind", "t.pages");
        Source other = source(1, List.of());
        String joined = " WHERE t.account = " + column(List.of(other)) + " AND " + condition(0, List.of(target, other));
        return switch (random.nextInt(5)) {
            case 0 -> "UPDATE visits t SET pages = pages + 10 WHERE " + condition(1, List.of(target));
            case 1 -> "DELETE FROM visits t WHERE " + condition(1, List.of(target));
            case 2 -> "UPDATE visits t SET pages = -1 FROM " + other.sql() + joined;
            case 3 -> "DELETE FROM visits t USING " + other.sql() + joined;
            default -> "INSERT INTO visits " + query(1, List.of());
        };
    }

    /** Has the columns k, a and b. */
    private String query(int depth, List<Source> outer) {
        List<Source> sources = new ArrayList<>();
        String from = from(depth, outer, sources);
        List<Source> visible = Rows.concat(sources, outer);
        String where = chance(4) ? "" : " WHERE " + condition(depth, visible);
        if (!outer.isEmpty() && !chance(4)) {
            where += (where.isEmpty() ? " WHERE " : " AND ") + column(sources) + " = " + column(outer);
        }
        String k = column(sources);
        String a = pick(sources).second();
        String b = pick(sources).third();
        String rest = " FROM " + from + where;
        String plain = k + " AS k, " + a + " AS a, " + b + " AS b" + rest;
        return switch (random.nextInt(14)) {
            case 0, 1 ->
                "SELECT " + k + " AS k, count(*) AS a, " + aggregate(b) + " AS b" + rest + " GROUP BY "
                        + pick(List.of(k, "1"));
            case 2 ->
                "SELECT " + k + " AS k, " + a + " AS a, " + aggregate(b) + " AS b" + rest + " GROUP BY "
                        + pick(List.of(
                                "1, 2 HAVING count(*) > 1", "ROLLUP (" + k + ", " + a + ")", k + ", CUBE (" + a + ")"));
            case 3 -> "SELECT " + aggregate(k) + " AS k, count(" + a + ") AS a, " + aggregate(b) + " AS b" + rest;
            case 4 -> "SELECT DISTINCT " + plain;
            case 5 ->
                "SELECT " + k + " AS k, " + a + " AS a, count(*) OVER (PARTITION BY " + column(sources) + ") AS b"
                        + rest;
            case 6 -> "SELECT * FROM (SELECT " + plain + " ORDER BY 1, 2, 3 LIMIT " + number() + ") " + alias();
            case 7 -> "SELECT * FROM (SELECT DISTINCT ON (a) " + plain + " ORDER BY 2, 1, 3) " + alias();
            case 8 -> "SELECT * FROM (SELECT DISTINCT ON (k) " + plain + " ORDER BY 1, 2, 3) " + alias();
            case 9 ->
                "SELECT " + plain + pick(List.of(" UNION ", " UNION ALL ", " EXCEPT ", " INTERSECT ")) + "("
                        + query(0, outer) + ")";
            default -> "SELECT " + plain;
        };
    }

    private String from(int depth, List<Source> outer, List<Source> sources) {
        if (depth > 0 && chance(8)) {
            String left = alias();
            String right = alias();
            sources.add(new Source("", "k", left + ".a", right + ".b"));
            return "(%s) %s %s (%s) %s USING (k)".formatted(query(0, outer), left, join(), query(0, outer), right);
        }
        sources.add(source(depth, outer));
        StringBuilder from = new StringBuilder(sources.get(0).sql());
        while (sources.size() <= depth && chance(2)) {
            String join = join();
            boolean lateral = (join.equals("JOIN") || join.equals("LEFT JOIN")) && chance(5);
            Source right = lateral ? derived("LATERAL ", depth, List.copyOf(sources)) : source(depth, outer);
            String equality = column(sources) + " = " + column(List.of(right));
            sources.add(right);
            from.append(" %s %s ON %s".formatted(join, right.sql(), equality));
            from.append(chance(3) ? " AND " + condition(0, sources) : "");
        }
        return from.toString();
    }

    private Source source(int depth, List<Source> outer) {
        if (depth > 0 && chance(3)) {
            return derived("", depth, outer);
        }
        Source table = pick(chance(2) ? TABLES.subList(0, 5) : TABLES);
        String name = alias();
        return new Source(
                table.sql() + " " + name,
                name + "." + table.key(),
                name + "." + table.second(),
                name + "." + table.third());
    }

    private Source derived(String prefix, int depth, List<Source> outer) {
        String name = alias();
        return new Source(
                prefix + "(" + query(depth - 1, qualified(outer)) + ") " + name, name + ".k", name + ".a", name + ".b");
    }

    /** A subquery cannot refer to a column of USING, whose bare name its own tables may have. */
    private static List<Source> qualified(List<Source> sources) {
        return sources.stream().filter(source -> source.key().contains(".")).toList();
    }

    private String condition(int depth, List<Source> sources) {
        String column = column(sources);
        Supplier<String> nested =
                () -> "(" + query(depth - 1, chance(3) ? List.of() : qualified(sources)) + ") " + alias();
        return switch (random.nextInt(depth > 0 ? 15 : 11)) {
            case 0, 1, 2, 3 -> column + " = " + number();
            case 4 -> column + pick(List.of(" IN (", " NOT IN (")) + number() + ", " + number() + ")";
            case 5 -> column + pick(List.of(" IS NULL", " IS NOT NULL", " > 4"));
            case 6 -> column + " = " + column(sources);
            case 7 -> "(" + condition(depth, sources) + " OR " + condition(0, sources) + ")";
            case 8, 9 -> condition(depth, sources) + " AND " + condition(0, sources);
            case 10 -> "(" + condition(0, sources) + ") IS NOT TRUE";
            case 11, 12 -> pick(List.of("", "NOT ")) + "EXISTS (SELECT FROM " + nested.get() + ")";
            case 13 -> column + pick(List.of(" IN", " IN", " NOT IN")) + " (SELECT k FROM " + nested.get() + ")";
            default -> column + " = (SELECT k FROM " + nested.get() + " ORDER BY 1 LIMIT 1)";
        };
    }

    private String join() {
        return pick(List.of("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"));
    }

    private String aggregate(String column) {
        return pick(List.of("min(#)", "max(#)", "sum(#)::int", "count(DISTINCT #)", "avg(#)::int"))
                .replace("#", column);
    }

    private String column(List<Source> sources) {
        Source source = pick(sources);
        return chance(4) ? source.second() : source.key();
    }

    private String alias() {
        return "s" + ++aliases;
    }

    private int number() {
        return random.nextInt(9);
    }

    private boolean chance(int oneIn) {
        return random.nextInt(oneIn) == 0;
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
