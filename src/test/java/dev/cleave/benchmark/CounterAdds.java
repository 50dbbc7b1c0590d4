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
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Adds to a split counter and to one row, in transactions that then stay open for a while, and checks both sums. */
@Command(name = "counter")
final class CounterAdds implements Callable<Integer> {
    @Option(names = "--clients", description = "The number of clients.")
    int clients = 16;

    @Option(names = "--open-millis", description = "How long a transaction stays open after its add.")
    int openMillis = 2;

    @Option(names = "--rounds", description = "Timed spells of each side, once the JVM is warm.")
    int rounds = 24;

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        if (rounds < 1 || clients < 1) {
            System.err.println("The rounds and the clients must be positive.");
            return 2;
        }
        try (Testbed testbed = Testbed.temporary(3);
                AdminConnection admin = AdminConnection.open(testbed.cleave)) {
            admin.run("CALL cleave.create_keyspace('page', 'bigint')");
            admin.run("CALL cleave.rebalance()");
            admin.run("CREATE TABLE page (id bigint PRIMARY KEY, views bigint)");
            admin.run("CALL cleave.shard_table('page', 'id', 'page')");
            admin.run("INSERT INTO page VALUES (1, 0)");
            admin.run("CALL cleave.create_counter('views', ways => 16)");
            LongAdder toCounter = new LongAdder();
            LongAdder toRow = new LongAdder();
            try (Load split = adding(testbed.cleave, "SELECT cleave.counter_add('views', 1)", toCounter);
                    Load row = adding(testbed.cleave, "UPDATE page SET views = views + 1 WHERE id = 1", toRow)) {
                Load.alternate(List.of(split), List.of(row), rounds);
                System.out.printf("%-44s %9s %9s %6s%n", "adds a second", "counter", "one row", "ratio");
                split.print("open for %d ms; clients: %d".formatted(openMillis, clients), row);
            }
            String sums = admin.value("SELECT cleave.counter_value('views') || ' ' || views FROM page");
            System.out.printf("added: %s %s; read back: %s%n", toCounter, toRow, sums);
            return (toCounter + " " + toRow).equals(sums) ? 0 : 1;
        }
    }

    private Load adding(NodeUrl router, String sql, LongAdder commits) {
        return new Load(List.of(router), clients, (db, client) -> {
            add(db, sql);
            commits.increment();
        });
    }

    private void add(Connection db, String sql) throws SQLException {
        db.setAutoCommit(false);
        try (PreparedStatement add = db.prepareStatement(sql)) {
            add.execute();
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(openMillis));
        db.commit();
    }
}
