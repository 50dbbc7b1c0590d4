package dev.cleave.plan;

import static java.util.stream.Collectors.joining;

import dev.cleave.plan.keys.ArrayElements;
import dev.cleave.sql.Quote;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Conditions on a few columns, whose constants crowd around the values that rows have. Some are invalid. */
final class RandomConditions {
    record Parameter(String type, String text) {}

    /** For each type, the values of rows. The times lie around changes of offset, one of which skipped a day. */
    static final Map<String, List<String>> STORED = Map.of(
            "int2", words("-32768|-1|0|1|2|42|255|256|32767"),
            "int4", words("-2147483648|-256|-1|0|1|2|42|255|256|2147483647"),
            "int8", words("-9223372036854775808|-1|0|1|2|42|255|256|9007199254740993|9223372036854775807"),
            "text", words("|a|a |ab|abc|a%|a_c|a\\|b|B|Z|é|€|u{1}a|u{1}b|u{2}|u{}|it's"),
            "uuid",
                    words("00000000-0000-0000-0000-000000000000|00000000-0000-0000-0000-0000000000ff"
                            + "|7fffffff-0000-0000-0000-000000000000|80000000-0000-0000-0000-000000000001"
                            + "|ffffffff-ffff-ffff-ffff-ffffffffffff"),
            "date",
                    words("-infinity|0044-03-15 BC|1999-12-31|2011-12-29|2011-12-30|2011-12-31|2026-01-03|2026-02-28"
                            + "|2026-03-01|2026-03-02|2026-03-08|2026-11-01|infinity"),
            "timestamp",
                    words("-infinity|1999-12-31 23:59:59.999999|2011-12-30 12:00|2011-12-31 12:00|2026-01-03|2026-03-01"
                            + "|2026-03-01 00:00:00.000001|2026-03-01 05:00|2026-03-08 02:30|2026-03-08 03:00"
                            + "|2026-03-08 03:30|2026-11-01 01:30|infinity"),
            "timestamptz",
                    words("-infinity|1999-12-31 23:59:59.999999Z|2011-12-30 10:00Z|2011-12-30 22:00Z|2026-01-03 05:00Z"
                            + "|2026-02-28 10:00Z|2026-03-01 00:00Z|2026-03-01 05:00Z|2026-03-08 07:00Z"
                            + "|2026-03-08 07:30Z|2026-11-01 05:30Z|2026-11-01 06:30Z|infinity"));

    private static final List<String> INTEGERS = List.of("int2", "int4", "int8");
    private static final List<String> TIMES = List.of("date", "timestamp", "timestamptz");
    private static final List<String> OPERATORS = List.of("=", "=", "<", "<=", ">", ">=");
    private static final List<String> NUMBERS =
            words("1.5|-0.5|2.0|255.5|3000000000|1e30|-1e30|9223372036854775808|'0x2A'|' 42 '|1.5::int|2::float8"
                    + "|'NaN'::numeric|9007199254740992::float8|40 + 2|1 / 0");
    private static final List<String> LOCAL_TIMES = words("03/01/2026|March 1 2026|20260301|2026-03-01 23:00-01|epoch");
    private static final List<String> PATTERNS =
            words("a%|a_c|ab%c|%b|a\\%|a\\_%|a\\\\|é%|B%|ab|u{1}%|u{1%|u{}%|u_1}%|%||a!%|a\\");
    private static final List<String> COLLATIONS = List.of("\"C\"", "\"POSIX\"", "\"und-x-icu\"", "caseless");

    final List<Parameter> parameters = new ArrayList<>();

    private final Random random;
    private final List<String> columns;

    /** @param columns each named after its type, up to any underscore */
    RandomConditions(Random random, List<String> columns) {
        this.random = random;
        this.columns = columns;
    }

    static String typeOf(String column) {
        return column.split("_", -1)[0];
    }

    String next() {
        return random.nextBoolean()
                ? condition(2)
                : columns.stream()
                        .map(column -> random.nextBoolean() ? column + " = " + value(column) : comparison(column))
                        .collect(joining(" AND "));
    }

    private String condition(int depth) {
        return switch (random.nextInt(depth == 0 ? 6 : 12)) {
            case 0 -> row() + " " + any(OPERATORS) + " " + rowOfValues();
            case 1 -> row() + " IN (" + several(this::rowOfValues) + ")";
            case 6, 7 -> "(" + condition(depth - 1) + " AND " + condition(depth - 1) + ")";
            case 8, 9 -> "(" + condition(depth - 1) + " OR " + condition(depth - 1) + ")";
            case 10 -> "(" + condition(depth - 1) + any(List.of(" OR n = 7)", " AND n > 7)", ") IS NOT TRUE"));
            default -> comparison(any(columns));
        };
    }

    private String comparison(String column) {
        String type = typeOf(column);
        boolean text = type.equals("text");
        String key =
                switch (random.nextInt(8)) {
                    case 0 -> column + "::" + any(kin(type));
                    case 1 -> text ? "(" + column + " COLLATE " + any(COLLATIONS) + ")" : column;
                    default -> column;
                };
        return switch (random.nextInt(text ? 13 : 10)) {
            case 0 -> key + any(List.of(" IS NULL", " IS NULL", " IS NOT NULL"));
            case 1 -> key + any(List.of(" IN (", " IN (", " NOT IN (")) + several(() -> value(column)) + ")";
            case 2 -> key + " = ANY (" + array(column) + ")";
            case 3, 4 ->
                key + any(List.of(" BETWEEN ", " BETWEEN SYMMETRIC ")) + value(column) + " AND " + value(column);
            case 5 -> value(column) + " " + any(OPERATORS) + " " + key;
            case 10, 11, 12 ->
                key
                        + any(List.of(" LIKE ", " LIKE ", " LIKE ", " ILIKE "))
                        + spelled("text", any(PATTERNS))
                        + any(List.of(
                                "", "", "", " ESCAPE '!'", " ESCAPE '\\'", " ESCAPE ''", " ESCAPE 'a'", " ESCAPE '%'"));
            default -> key + " " + any(OPERATORS) + " " + value(column);
        };
    }

    private String row() {
        return "(" + String.join(", ", columns) + ", n)";
    }

    private String rowOfValues() {
        return columns.stream().map(this::value).collect(joining(", ", "(", ", " + random.nextInt(100) + ")"));
    }

    private String array(String column) {
        String type = any(kin(typeOf(column)));
        if (random.nextBoolean()) {
            return "ARRAY[" + several(() -> value(column)) + "]::" + type + "[]";
        }
        return spelled(
                type + "[]",
                "{" + several(() -> ArrayElements.quote(random.nextInt(6) == 0 ? null : textFor(type))) + "}");
    }

    private String value(String column) {
        String own = typeOf(column);
        String type = random.nextBoolean() ? own : any(kin(own));
        int kind = random.nextInt(20);
        if (kind == 0) {
            return "NULL";
        } else if (kind < 4 && INTEGERS.contains(type)) {
            return any(NUMBERS);
        } else if (kind < 4 && TIMES.contains(type)) {
            return Quote.literal(textFor(type)) + "::" + type + " - interval '" + any(words("1 day|5h|-30min")) + "'";
        } else if (kind < 4 && own.equals("text")) {
            String text = Quote.literal(textFor(own));
            return any(List.of(
                    "lower(" + text + ")", "(" + text + " COLLATE " + any(COLLATIONS) + ")", text + "::loose || ''"));
        }
        return spelled(type, textFor(type));
    }

    private String textFor(String type) {
        if (TIMES.contains(type) && random.nextInt(3) == 0) {
            return any(random.nextBoolean() ? LOCAL_TIMES : STORED.get(any(TIMES)));
        }
        return any(STORED.getOrDefault(type, STORED.get("text")));
    }

    private String spelled(String type, String text) {
        return switch (random.nextInt(4)) {
            case 0 -> {
                parameters.add(new Parameter(type, text));
                yield "$" + parameters.size();
            }
            case 1 -> Quote.literal(text) + "::" + type;
            default -> text.matches("-?\\d+") && INTEGERS.contains(type) ? text : Quote.literal(text);
        };
    }

    /** The types that one may be compared with. */
    private static List<String> kin(String type) {
        if (type.equals("text")) {
            return List.of("text", "text", "varchar", "bpchar", "name", "loose");
        }
        return INTEGERS.contains(type) ? INTEGERS : TIMES.contains(type) ? TIMES : List.of(type);
    }

    private String several(Supplier<String> item) {
        return Stream.generate(item).limit(1 + random.nextInt(3)).collect(joining(", "));
    }

    private String any(List<String> options) {
        return options.get(random.nextInt(options.size()));
    }

    private static List<String> words(String list) {
        return List.of(list.split("\\|", -1));
    }
}
