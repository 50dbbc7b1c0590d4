package dev.cleave.session;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.NodeConnection;
import dev.cleave.node.Settings;
import dev.cleave.plan.NodeLimit;
import dev.cleave.sql.Quote;
import dev.cleave.wire.Encoding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How a session starts: with what its client asked for, over home's defaults for its role. Nodes may be configured
 * differently, so every default that can change an answer is taken along to them.
 *
 * @param parameters what PostgreSQL reports at login
 */
public record StartupSettings(Settings settings, Map<String, String> parameters) {
    private static final List<String> FOLLOWED = List.of(
            Settings.ROLE,
            Settings.SESSION_AUTHORIZATION,
            Settings.IS_SUPERUSER,
            Settings.IDLE_IN_TRANSACTION_TIMEOUT,
            Settings.IDLE_SESSION_TIMEOUT,
            "application_name",
            "bytea_output",
            "client_min_messages",
            "default_text_search_config",
            "default_transaction_deferrable",
            "default_transaction_isolation",
            "default_transaction_read_only",
            "lc_numeric",
            "lc_time",
            "lock_timeout",
            "quote_all_identifiers",
            "row_security",
            "statement_timeout",
            "xmlbinary");

    /** PostgreSQL does not know this setting, and so has no default for it. */
    private static final String NODE_LIMIT =
            "SELECT coalesce(nullif(pg_catalog.current_setting('" + NodeLimit.SETTING + "', true), ''), '0')";

    private static final Pattern WORD = Pattern.compile("(?:\\\\.|[^\\s\\\\]++)++", Pattern.DOTALL);

    /** The settings that a startup message names, by themselves or as switches in {@code options}. */
    public static Settings requested(Map<String, String> startup) {
        Map<String, String> values = new HashMap<>();
        Iterator<String> words = WORD.matcher(startup.getOrDefault("options", ""))
                .results()
                .map(word -> word.group().replaceAll("(?s)\\\\(.)", "$1"))
                .iterator();
        while (words.hasNext()) {
            String word = words.next();
            String setting = word.equals("-c") && words.hasNext() ? words.next() : word.replaceFirst("^-[-c]", "");
            int equals = setting.indexOf('=');
            if (equals < 1 || setting.equals(word)) {
                throw new SqlError(SqlState.SYNTAX_ERROR, "invalid command-line argument for server process: " + word)
                        .withHint("Write each option as -c name=value.");
            }
            values.put(lower(setting.substring(0, equals).replace('-', '_')), setting.substring(equals + 1));
        }
        startup.forEach((name, value) -> {
            if (!List.of("user", "database", "options", "replication").contains(name) && !name.startsWith("_pq_.")) {
                values.put(lower(name), value);
            }
        });
        return new Settings(values);
    }

    /** Has a node judge the requested settings, and fill in the others. */
    public static StartupSettings read(Connections connections, String node, Settings requested) {
        NodeConnection connection = connections.borrow(node, requested);
        try {
            connection.serve(Encoding.UTF8, notice -> {});
            return read(connection, requested);
        } finally {
            connections.giveBack(connection);
        }
    }

    private static StartupSettings read(NodeConnection connection, Settings requested) {
        List<String> names = Stream.of(
                        Session.MEANING,
                        FOLLOWED,
                        new ArrayList<>(requested.values().keySet()))
                .flatMap(List::stream)
                .distinct()
                .toList();
        // Until its value has been read, the client's encoding is unknown.
        connection.forgetSettings();
        String encoding = Objects.requireNonNull(connection.value("SHOW client_encoding; SET client_encoding = UTF8"));
        List<String> row = connection
                .rows(names.stream()
                        .map(name -> "pg_catalog.current_setting(" + Quote.literal(name) + ")")
                        .collect(Collectors.joining(", ", "SELECT ", "")))
                .get(0);
        Map<String, String> values = new HashMap<>();
        for (int i = 0; i < names.size(); i++) {
            values.put(names.get(i), row.get(i));
        }
        values.put(Settings.CLIENT_ENCODING, encoding);
        values.put(NodeLimit.SETTING, connection.value(NODE_LIMIT));
        return new StartupSettings(new Settings(values), connection.parameters());
    }

    private static String lower(String name) {
        return name.toLowerCase(Locale.ROOT);
    }
}
