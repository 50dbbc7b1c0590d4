package dev.cleave.benchmark;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Measures what a global index costs an insert: that of a unique constraint, and an asynchronous one. */
@Command(name = "inserts")
final class IndexedInserts implements Callable<Integer> {
    private static final int TENANTS = 10_000;

    @Option(names = "--clients", split = ",", description = "The numbers of clients to try.")
    List<Integer> clients = List.of(1, 8);

    @Option(names = "--rows", split = ",", description = "The numbers of rows in one statement to try.")
    List<Integer> rows = List.of(1, 100);

    @Option(names = "--rounds", description = "Timed spells of each side, once the JVM is warm.")
    int rounds = 24;

    private final AtomicLong ids = new AtomicLong();

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        if (rounds < 1) {
            System.err.println("The rounds must be positive.");
            return 2;
        }
        try (Testbed testbed = Testbed.temporary(3)) {
            createTables(testbed.cleave);
            System.out.printf("%-44s %9s %9s %6s%n", "statements a second", "measured", "plain", "ratio");
            for (int count : rows) {
                for (int width : clients) {
                    compare(testbed.cleave, "synced", width, count);
                    compare(testbed.cleave, "relayed", width, count);
                }
            }
            return 0;
        }
    }

    private static void createTables(NodeUrl router) {
        try (AdminConnection connection = AdminConnection.open(router)) {
            connection.run("CALL cleave.create_keyspace('tenant', 'bigint')");
            connection.run("CALL cleave.rebalance()");
            createTable(connection, "plain", "UNIQUE (tenant, email)");
            createTable(connection, "synced", "UNIQUE (email)");
            createTable(connection, "relayed", "UNIQUE (tenant, email)");
            connection.run("CALL cleave.create_global_index('relayed', 'email', mode => 'async')");
        }
    }

    private static void createTable(AdminConnection connection, String name, String constraint) {
        connection.run("CREATE TABLE %s (tenant bigint, id bigint, email text, PRIMARY KEY (tenant, id), %s)"
                .formatted(name, constraint));
        connection.run("CALL cleave.shard_table('%s', 'tenant', 'tenant')".formatted(name));
    }

    private void compare(NodeUrl router, String table, int width, int count)
            throws InterruptedException, ExecutionException {
        try (Load indexed = new Load(List.of(router), width, (db, client) -> insert(db, table, count));
                Load plain = new Load(List.of(router), width, (db, client) -> insert(db, "plain", count))) {
            Load.alternate(List.of(indexed), List.of(plain), rounds);
            indexed.print("%s; rows: %d, clients: %d".formatted(table, count, width), plain);
        }
    }

    private void insert(Connection db, String table, int count) throws SQLException {
        String source = count == 1
                ? "VALUES (?, ?, ?)"
                : "SELECT ?, ? + n, n || ? FROM generate_series(0, %d) n".formatted(count - 1);
        try (PreparedStatement insert = db.prepareStatement("INSERT INTO " + table + " " + source)) {
            long id = ids.getAndAdd(count);
            insert.setLong(1, ThreadLocalRandom.current().nextInt(TENANTS));
            insert.setLong(2, id);
            insert.setString(3, "user" + id + "@example.com");
            insert.executeUpdate();
        }
    }
}
