package dev.cleave.cli.backup;

import static dev.cleave.sql.Quote.literal;

import dev.cleave.cli.client.Client;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/**
 * Users' data that only Cleave has a place for: the values of counters, and undelivered messages. A dump puts them in
 * tables, where a single PostgreSQL keeps them. A cluster takes them from there, and drops the tables.
 */
final class Leftovers {
    /** The database may once have been restored from a dump. */
    private static final String FREE_SCHEMA = """
            SELECT name FROM generate_series(1, 1000) n, concat('from_cleave', nullif(n, 1)) name
            WHERE to_regnamespace(name) IS NULL ORDER BY n LIMIT 1""";

    private static final String MESSAGES = """
            CREATE TABLE %s.messages (
              generation bigint, number pg_lsn, role name, search_path text, call text, error text, message jsonb)""";

    private static final String RESUME = """
            SELECT pg_catalog.count(cleave.resume_message(message, place))
            FROM (SELECT message, pg_catalog.row_number() OVER (ORDER BY generation, number) AS place FROM %s.messages) m""";

    private final Client client;
    private final DumpWriter out;
    private final Consumer<String> warnings;
    private final String schema;

    Leftovers(Client client, DumpWriter out, Consumer<String> warnings) {
        this.client = client;
        this.out = out;
        this.warnings = warnings;
        schema = client.run(FREE_SCHEMA).value();
    }

    void write() throws IOException {
        List<List<String>> counters =
                client.run("SELECT name, value FROM cleave.counters").rows();
        String page = nextMessages();
        if (counters.isEmpty() && page.isEmpty()) {
            return;
        }
        out.heading("Counters and undelivered messages");
        out.statement("CREATE SCHEMA " + schema);
        if (!counters.isEmpty()) {
            writeCounters(counters);
        }
        if (!page.isEmpty()) {
            writeMessages(page);
        }
        out.inCluster("DROP SCHEMA " + schema + " CASCADE");
    }

    private void writeCounters(List<List<String>> counters) throws IOException {
        out.statement("CREATE TABLE %s.counters (name text PRIMARY KEY, value numeric NOT NULL)".formatted(schema));
        for (List<String> counter : counters) {
            String values = literal(counter.get(0)) + ", " + counter.get(1);
            out.statement("INSERT INTO %s.counters VALUES (%s)".formatted(schema, values));
            out.inCluster("SELECT cleave.counter_add(%s)".formatted(values));
        }
    }

    private void writeMessages(String first) throws IOException {
        warnings.accept(
                "some messages were still undelivered. A cluster will deliver them, but a single PostgreSQL only"
                        + " keeps them in " + schema + ".messages");
        out.statement(MESSAGES.formatted(schema));
        for (String page = first; !page.isEmpty(); page = nextMessages()) {
            out.statement(
                    "INSERT INTO %1$s.messages SELECT * FROM pg_catalog.json_populate_recordset(NULL::%1$s.messages, %2$s)"
                            .formatted(schema, literal(page)));
        }
        out.inCluster(RESUME.formatted(schema));
    }

    private String nextMessages() {
        return client.run("SELECT cleave.dump_messages()").value();
    }
}
