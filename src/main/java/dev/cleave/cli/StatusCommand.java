package dev.cleave.cli;

import dev.cleave.cli.client.Client;
import dev.cleave.cli.client.Table;
import dev.cleave.cli.moves.Move;
import dev.cleave.cli.moves.Overview;
import dev.cleave.error.SqlError;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "status",
        description = {
            "Show the nodes, the keyspaces, the moves under way, the tables and where their rows lie.",
            "It counts the rows, so it reads every table."
        })
final class StatusCommand implements Callable<Integer> {
    private static final String KEYSPACES = """
            SELECT name AS keyspace, key_type AS "key type",
              concat_ws(', ', scheme || coalesce(' (' || zones || ')', ''), inside || ' inside',
                vnodes || ' vnodes', 'salt ' || salt, CASE WHEN hash_tags THEN 'with tags' END) AS scheme,
              nodes, partitions,
              (SELECT nullif(count(*), 0) FROM cleave.partitions WHERE keyspace = k.name AND pinned) AS "isolated keys"
            FROM cleave.keyspaces k,
              LATERAL (SELECT string_agg(zone, ', ' ORDER BY zone) FROM jsonb_object_keys(groups) zone) z (zones)
            ORDER BY name""";

    @Mixin
    Target target = new Target();

    private final Terminal terminal;

    StatusCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() {
        try (Client client = target.administer(notice -> {})) {
            terminal.shutdown().onRequest(client::cancel);
            Table nodes = query(client, "SELECT name AS node, url, weight, zone FROM cleave.nodes");
            print("Nodes", nodes);
            terminal.out().println();
            print("Keyspaces", query(client, KEYSPACES));
            terminal.out().println();
            List<Move> moves = Move.open(client);
            if (!moves.isEmpty()) {
                print("Moves under way", Overview.progress(moves));
                terminal.out().println();
            }
            Table tables = query(client, "SELECT table_name AS table, kind, keyspace, key FROM cleave.tables");
            Table counts;
            try {
                counts = query(client, "SELECT table_name, node, rows FROM cleave.row_counts()");
            } catch (SqlError nodeIsDown) {
                print("Tables", tables);
                throw nodeIsDown;
            }
            print("Tables, and their rows on each node", withCounts(tables, nodes, counts));
        }
        return Exit.OK;
    }

    private static Table withCounts(Table tables, Table nodes, Table counts) {
        Map<List<String>, String> byTableAndNode = new HashMap<>();
        counts.rows().forEach(row -> byTableAndNode.put(row.subList(0, 2), row.get(2)));
        List<String> names = nodes.rows().stream().map(row -> row.get(0)).toList();

        List<Table.Column> columns = new ArrayList<>(tables.columns());
        names.forEach(node -> columns.add(new Table.Column(node, true)));
        List<List<String>> rows = new ArrayList<>();
        for (List<String> table : tables.rows()) {
            List<String> row = new ArrayList<>(table);
            names.forEach(node -> row.add(byTableAndNode.getOrDefault(List.of(table.get(0), node), "")));
            rows.add(row);
        }
        return new Table(columns, rows);
    }

    private static Table query(Client client, String sql) {
        return Objects.requireNonNull(client.run(sql).table());
    }

    private void print(String title, Table table) {
        terminal.out().println(title + (table.rows().isEmpty() ? ": none" : ":"));
        if (!table.rows().isEmpty()) {
            table.lines().forEach(terminal.out()::println);
        }
    }
}
