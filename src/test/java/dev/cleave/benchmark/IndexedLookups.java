package dev.cleave.benchmark;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Compares lookups through global indexes with scatters over a twin table, whose indexes are local. */
@Command(name = "lookups")
final class IndexedLookups implements Callable<Integer> {
    private record Case(String title, String sql) {}

    private static final List<Case> CASES = List.of(
            new Case("read by primary key", "SELECT * FROM %s WHERE id = ?"),
            new Case("read by declared index", "SELECT * FROM %s WHERE code = ?"),
            new Case("update by primary key", "UPDATE %s SET n = n + 1 WHERE id = ?"));

    @Option(names = "--nodes", description = "The size of the cluster.")
    int nodes = 8;

    @Option(names = "--rows", description = "In each table.")
    int rows = 20_000;

    @Option(names = "--clients", split = ",", description = "The numbers of clients to try.")
    List<Integer> clients = List.of(1, 8);

    @Option(names = "--rounds", description = "Timed spells of each side, once the JVM is warm.")
    int rounds = 24;

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        if (rounds < 1 || rows < 1 || nodes < 2) {
            System.err.println("The rounds and rows must be positive, and the nodes at least two.");
            return 2;
        }
        try (Testbed testbed = Testbed.temporary(nodes)) {
            createTables(testbed.cleave);
            System.out.printf("%-44s %9s %9s %6s%n", "statements a second", "index", "scatter", "ratio");
            for (Case each : CASES) {
                String most = mostNodes(testbed.cleave, each);
                for (int width : clients) {
                    compare(testbed.cleave, each, width);
                }
                System.out.println("  at most, " + most);
            }
            return 0;
        }
    }

    private void createTables(NodeUrl router) {
        try (AdminConnection connection = AdminConnection.open(router)) {
            connection.run("CALL cleave.create_keyspace('tenant', 'bigint')");
            connection.run("CALL cleave.rebalance()");
            connection.run("CREATE TABLE indexed (tenant bigint, id bigint PRIMARY KEY, code bigint, n int)");
            connection.run("CREATE TABLE scattered (LIKE indexed); CREATE INDEX ON scattered (id)");
            for (String table : List.of("indexed", "scattered")) {
                connection.run("CREATE INDEX ON %s (code)".formatted(table));
                connection.run("CALL cleave.shard_table('%s', 'tenant', 'tenant')".formatted(table));
                connection.run("INSERT INTO %s SELECT i %% 1000, i, i, 0 FROM generate_series(0, %d) i"
                        .formatted(table, rows - 1));
            }
            connection.run("CALL cleave.create_global_index('indexed', 'code')");
            connection.run("VACUUM ANALYZE");
        }
    }

    /** The first line of EXPLAIN that names the most nodes, among those for some values. */
    private static String mostNodes(NodeUrl router, Case what) {
        String most = "";
        try (AdminConnection connection = AdminConnection.open(router)) {
            for (int value = 0; value < 50; value++) {
                String line = Objects.requireNonNull(connection.value(
                        "EXPLAIN " + what.sql().formatted("indexed").replace("?", Integer.toString(value))));
                most = line.length() > most.length() || line.compareTo(most) > 0 ? line : most;
            }
        }
        return most;
    }

    private void compare(NodeUrl router, Case what, int width) throws InterruptedException, ExecutionException {
        String byIndex = what.sql().formatted("indexed");
        String byScatter = what.sql().formatted("scattered");
        try (Load indexed = new Load(List.of(router), width, (db, client) -> run(db, byIndex));
                Load scattered = new Load(List.of(router), width, (db, client) -> run(db, byScatter))) {
            Load.alternate(List.of(indexed), List.of(scattered), rounds);
            indexed.print("%s; clients: %d".formatted(what.title(), width), scattered);
        }
    }

    private void run(Connection db, String sql) throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql)) {
            statement.setLong(1, ThreadLocalRandom.current().nextInt(rows));
            if (statement.execute() ? !statement.getResultSet().next() : statement.getUpdateCount() != 1) {
                throw new SQLException("a row was not found by " + sql);
            }
        }
    }
}
