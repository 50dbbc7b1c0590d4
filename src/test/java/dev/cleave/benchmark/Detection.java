package dev.cleave.benchmark;

import dev.cleave.heat.Heat;
import dev.cleave.heat.Tally;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Compares point reads with and without the detection of hot keys. Both sides use one router, so that nothing else differs.
 * Its reports to home go on during both, so their share of the time is printed too.
 */
@Command(name = "detection")
final class Detection implements Callable<Integer> {
    private static final class Switched extends Heat {
        volatile boolean on;

        Switched() {
            super(System::nanoTime);
        }

        @Override
        public int weightOf(Tally shape, long now, long nanosTaken) {
            return on ? super.weightOf(shape, now, nanosTaken) : 0;
        }
    }

    @Option(names = "--rows", description = "In the table, each with a key of its own.")
    int rows = 100_000;

    @Option(names = "--clients", split = ",", description = "The numbers of clients to try.")
    List<Integer> clients = List.of(1, 8);

    @Option(names = "--rounds", description = "Timed spells of each side, once the JVM is warm.")
    int rounds = 120;

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        if (rounds < 1 || rows < 1) {
            System.err.println("The rounds and rows must be positive.");
            return 2;
        }
        try (Testbed testbed = Testbed.temporary(3)) {
            createTable(testbed.cleave);
            Switched heat = new Switched();
            NodeUrl router = testbed.router(true, heat);
            System.out.printf("%-44s %9s %9s %6s%n", "point reads a second", "with", "without", "ratio");
            for (int width : clients) {
                try (Load with = new Load(List.of(router), width, (db, client) -> read(db, heat, true));
                        Load without = new Load(List.of(router), width, (db, client) -> read(db, heat, false))) {
                    Load.alternate(List.of(with), List.of(without), rounds);
                    with.print("clients: " + width, without);
                }
            }
            printReportTime(router);
            return 0;
        }
    }

    private void createTable(NodeUrl router) {
        try (AdminConnection connection = AdminConnection.open(router)) {
            connection.run("CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint)");
            connection.run("CALL cleave.shard_table('accounts', 'id')");
            connection.run("CALL cleave.rebalance()");
            connection.run("INSERT INTO accounts SELECT i, 0 FROM generate_series(0, %d) i".formatted(rows - 1));
            connection.run("VACUUM ANALYZE");
        }
    }

    /** Naming the view makes the router report, as it otherwise does every two seconds. */
    private static void printReportTime(NodeUrl router) {
        int reports = 50;
        try (AdminConnection connection = AdminConnection.open(router)) {
            long start = System.nanoTime();
            for (int i = 0; i < reports; i++) {
                connection.run("SELECT FROM cleave.nodes WHERE false");
            }
            double millis = (System.nanoTime() - start) / 1e6 / reports;
            System.out.printf("a report takes %.1f ms, or %.2f%% of one core%n", millis, millis / 20);
        }
    }

    private void read(Connection db, Switched heat, boolean detects) throws SQLException {
        if (heat.on != detects) {
            heat.on = detects;
        }
        try (PreparedStatement statement = db.prepareStatement("SELECT balance FROM accounts WHERE id = ?")) {
            statement.setLong(1, ThreadLocalRandom.current().nextInt(rows));
            try (ResultSet row = statement.executeQuery()) {
                if (!row.next()) {
                    throw new SQLException("a row was not found");
                }
            }
        }
    }
}
