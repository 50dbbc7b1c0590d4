package dev.cleave.benchmark;

import static java.util.Objects.requireNonNull;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import dev.cleave.sql.Quote;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.LongAdder;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Reads one hot row of a cached table and of an equal one that is not, and asks the row's node how many reads it got. */
@Command(name = "cache")
final class CachedReads implements Callable<Integer> {
    private static final String NODE = "n2";

    @Option(names = "--clients", description = "The number of clients.")
    int clients = 8;

    @Option(names = "--max-staleness", description = "That of the cached table.")
    String maxStaleness = "1s";

    @Option(names = "--rounds", description = "Timed spells of each side, once the JVM is warm.")
    int rounds = 24;

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        if (rounds < 1 || clients < 1) {
            System.err.println("The rounds and the clients must be positive.");
            return 2;
        }
        try (Testbed testbed = Testbed.temporary(2)) {
            long key = createTables(testbed.cleave);
            LongAdder cachedReads = new LongAdder();
            LongAdder uncachedReads = new LongAdder();
            List<NodeUrl> router = List.of(testbed.cleave);
            try (Load cached = new Load(router, clients, (db, client) -> read(db, "cached", key, cachedReads));
                    Load uncached =
                            new Load(router, clients, (db, client) -> read(db, "uncached", key, uncachedReads))) {
                Load.alternate(List.of(cached), List.of(uncached), rounds);
                System.out.printf("%-44s %9s %9s %6s%n", "reads a second", "cached", "uncached", "ratio");
                cached.print("one hot row; clients: " + clients, uncached);
            }
            try (AdminConnection node = AdminConnection.open(testbed.urlOf(NODE))) {
                // A process may keep its statistics to itself until it ends.
                node.run("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE query ^@ 'SELECT name'");
                printShare(node, "cached", cachedReads.sum());
                printShare(node, "uncached", uncachedReads.sum());
            }
            return 0;
        }
    }

    /** Returns a key that lies off home. */
    private long createTables(NodeUrl router) {
        try (AdminConnection connection = AdminConnection.open(router)) {
            connection.run("CALL cleave.create_keyspace('product', 'bigint')");
            connection.run("CALL cleave.rebalance()");
            for (String table : List.of("cached", "uncached")) {
                connection.run("CREATE TABLE %s (id bigint PRIMARY KEY, name text, price numeric)".formatted(table));
                connection.run("CALL cleave.shard_table('%s', 'id', 'product')".formatted(table));
                connection.run(
                        "INSERT INTO %s SELECT g, md5(g::text), g FROM generate_series(1, 10000) g".formatted(table));
            }
            connection.run("CALL cleave.cache_table('cached', %s)".formatted(Quote.literal(maxStaleness)));
            return Long.parseLong(requireNonNull(connection.value(
                    "SELECT min(k) FROM generate_series(1, 100) k WHERE cleave.node_of('product', k) = '" + NODE
                            + "'")));
        }
    }

    private static void read(Connection db, String table, long key, LongAdder reads) throws SQLException {
        try (PreparedStatement select = db.prepareStatement("SELECT name, price FROM " + table + " WHERE id = ?")) {
            select.setLong(1, key);
            try (ResultSet rows = select.executeQuery()) {
                if (!rows.next()) {
                    throw new IllegalStateException("the row is missing");
                }
            }
        }
        reads.increment();
    }

    private static void printShare(AdminConnection node, String table, long reads) {
        long scans = Long.parseLong(requireNonNull(
                node.value("SELECT seq_scan + idx_scan FROM pg_stat_user_tables WHERE relname = '" + table + "'")));
        System.out.printf(
                "%s: %d scans on the node for %d reads, or %.3f%%%n", table, scans, reads, 100.0 * scans / reads);
    }
}
