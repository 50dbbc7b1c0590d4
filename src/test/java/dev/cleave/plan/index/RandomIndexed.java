package dev.cleave.plan.index;

import static java.util.stream.Collectors.joining;

import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Statements on a table with two global constraints, over so few values that most of them meet. */
record RandomIndexed(Random random) {
    static String statement(Random random) {
        RandomIndexed make = new RandomIndexed(random);
        return switch (random.nextInt(9)) {
            case 0, 1 -> "INSERT INTO hot VALUES %s ON CONFLICT DO NOTHING".formatted(make.some(make::row));
            case 2 ->
                "INSERT INTO hot SELECT * FROM (VALUES %s) v ON CONFLICT DO NOTHING".formatted(make.some(make::row));
            case 3, 4 ->
                "INSERT INTO hot VALUES %s ON CONFLICT (%s) DO UPDATE SET %s RETURNING *"
                        .formatted(
                                make.row(),
                                make.pick("id", "email"),
                                make.pick(
                                        "n = hot.n + 1",
                                        "k = excluded.k",
                                        "email = excluded.email",
                                        "id = excluded.id"));
            case 5 -> "UPDATE hot SET %s WHERE %s".formatted(make.pick("n = n + 1", "k = k + 1"), make.condition());
            case 6 -> "DELETE FROM hot WHERE " + make.condition();
            case 7 -> "SELECT count(*), sum(k) FROM hot WHERE " + make.condition();
            default ->
                "SELECT * FROM hot WHERE %s ORDER BY id%s".formatted(make.condition(), make.pick("", " LIMIT 1"));
        };
    }

    private String condition() {
        return pick(
                        "id = " + id(),
                        "email = " + email(),
                        "id IN (" + some(this::id) + ")",
                        "email = ANY (ARRAY[" + some(this::email) + "]::text[])")
                + pick("", "", " AND n = 0", " AND k < 4");
    }

    private String row() {
        return "(%s, %d, %s, 0)".formatted(id(), random.nextInt(8), email());
    }

    private String id() {
        return Integer.toString(random.nextInt(10));
    }

    private String email() {
        return random.nextInt(8) == 0 ? "NULL" : "'e" + random.nextInt(10) + "'";
    }

    private String some(Supplier<String> item) {
        return Stream.generate(item).limit(1 + random.nextInt(4)).collect(joining(", "));
    }

    private String pick(String... options) {
        return options[random.nextInt(options.length)];
    }
}
