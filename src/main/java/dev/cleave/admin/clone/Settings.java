package dev.cleave.admin.clone;

import static java.util.Map.entry;
import static java.util.stream.Collectors.joining;

import dev.cleave.node.NodeSql;
import dev.cleave.sql.Quote;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The settings under which DDL and values that one server prints mean the same to another. They are set locally and
 * then put back; after an error the rollback puts them back.
 */
final class Settings {
    /** With this path PostgreSQL qualifies every name that is not its own. */
    static final String BARE_PATH = "pg_catalog, pg_temp";

    private static final Map<String, String> NEUTRAL = Map.ofEntries(
            entry("search_path", BARE_PATH),
            entry("quote_all_identifiers", "off"),
            entry("standard_conforming_strings", "on"),
            entry("transform_null_equals", "off"),
            entry("array_nulls", "on"),
            entry("DateStyle", "ISO, MDY"),
            entry("IntervalStyle", "postgres"),
            entry("TimeZone", "UTC"),
            entry("extra_float_digits", "3"),
            entry("bytea_output", "hex"),
            entry("lc_monetary", "C"),
            entry("xmloption", "content"),
            entry("row_security", "off"),
            entry("check_function_bodies", "off"),
            entry("default_tablespace", ""),
            entry("default_table_access_method", "heap"),
            // Nobody reads notices while COPY sends rows, so enough of them would block both sides.
            entry("client_min_messages", "error"),
            entry("jit", "off"));

    private Settings() {}

    /** Runs a query in one message with the settings, so it works outside a transaction block too. */
    static List<List<String>> read(NodeSql node, String query) {
        return node.rows(set(NEUTRAL) + ";\n" + query + ";\n" + set(current(node))).stream()
                .map(Settings::withoutNulls)
                .toList();
    }

    /** The statements that give a session these settings, but for the path. */
    static List<String> statements() {
        return NEUTRAL.entrySet().stream()
                .filter(setting -> !setting.getKey().equals("search_path"))
                .map(setting -> "SET %s = %s".formatted(setting.getKey(), Quote.literal(setting.getValue())))
                .sorted()
                .toList();
    }

    /** Does work on a node that is in a transaction block. */
    static void during(NodeSql node, String searchPath, Runnable work) {
        Map<String, String> before = current(node);
        Map<String, String> wanted = new HashMap<>(NEUTRAL);
        wanted.put("search_path", searchPath);
        node.run(set(wanted));
        work.run();
        node.run(set(before));
    }

    private static Map<String, String> current(NodeSql node) {
        String names = NEUTRAL.keySet().stream().map(Quote::literal).collect(joining("), (", "(", ")"));
        Map<String, String> values = new HashMap<>();
        node.rows("SELECT name, pg_catalog.current_setting(name) FROM (VALUES " + names + ") setting(name)").stream()
                .map(Settings::withoutNulls)
                .forEach(row -> values.put(row.get(0), row.get(1)));
        return values;
    }

    /** A DO block, because it has no result that could be taken for the query's. */
    private static String set(Map<String, String> values) {
        return "DO "
                + Quote.literal(values.entrySet().stream()
                        .map(setting -> "pg_catalog.set_config(%s, %s, true)"
                                .formatted(Quote.literal(setting.getKey()), Quote.literal(setting.getValue())))
                        .collect(joining(", ", "BEGIN PERFORM ", "; END")));
    }

    private static List<String> withoutNulls(List<@Nullable String> row) {
        return row.stream().map(Objects::requireNonNull).toList();
    }
}
