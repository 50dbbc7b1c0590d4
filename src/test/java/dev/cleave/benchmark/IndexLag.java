package dev.cleave.benchmark;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Measures the time from a row's commit until its entry can be read, under a steady rate of inserts. Probes write rows of
 * their own at random moments, and poll for the entries.
 */
@Command(name = "lag")
final class IndexLag implements Callable<Integer> {
    private static final int WRITERS = 8;
    private static final int PROBES = 4;
    private static final Duration POLL = Duration.ofMillis(5);
    private static final Duration WARM_UP = Duration.ofSeconds(5);

    @Option(names = "--rate", description = "Inserts a second.")
    int rate = 1000;

    @Option(names = "--seconds", description = "How long to measure.")
    int seconds = 30;

    private final AtomicLong ids = new AtomicLong();
    private final AtomicLong nextWrite = new AtomicLong();
    private final Queue<Long> lags = new ConcurrentLinkedQueue<>();

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        if (rate < 1 || seconds < 1) {
            System.err.println("The rate and the seconds must be positive.");
            return 2;
        }
        try (Testbed testbed = Testbed.temporary(3)) {
            String entries = createTable(testbed.cleave);
            try (Load writers = new Load(List.of(testbed.cleave), WRITERS, (db, client) -> write(db));
                    Load probes = new Load(List.of(testbed.cleave), PROBES, (db, client) -> probe(db, entries))) {
                run(writers, probes, WARM_UP, false);
                run(writers, probes, Duration.ofSeconds(seconds), true);
                double[] millis =
                        lags.stream().mapToDouble(nanos -> nanos / 1e6).sorted().toArray();
                System.out.printf(
                        "%.0f inserts a second; lag of %d probes: median %.0f ms, 99th percentile %.0f ms, longest %.0f ms%n",
                        writers.perSecond(),
                        millis.length,
                        millis[millis.length / 2],
                        millis[millis.length * 99 / 100],
                        millis[millis.length - 1]);
            }
            return 0;
        }
    }

    /** Returns the name of the entry table. */
    private static String createTable(NodeUrl router) {
        try (AdminConnection connection = AdminConnection.open(router)) {
            connection.run("CALL cleave.create_keyspace('tenant', 'bigint')");
            connection.run("CALL cleave.rebalance()");
            connection.run("CREATE TABLE users (tenant bigint, id bigint, email text, PRIMARY KEY (tenant, id))");
            connection.run("CALL cleave.shard_table('users', 'tenant', 'tenant')");
            connection.run("CALL cleave.create_global_index('users', 'email', mode => 'async')");
            return "cleave_index.entries_" + connection.value("SELECT id FROM cleave.global_index");
        }
    }

    private void run(Load writers, Load probes, Duration length, boolean counts)
            throws InterruptedException, ExecutionException {
        lags.clear();
        nextWrite.set(System.nanoTime());
        List<Callable<Boolean>> clients = new ArrayList<>(writers.spell(length, counts));
        clients.addAll(probes.spell(length, counts));
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            for (Future<Boolean> client : threads.invokeAll(clients)) {
                client.get();
            }
        } finally {
            threads.shutdown();
        }
    }

    private void write(Connection db) throws SQLException {
        LockSupport.parkNanos(nextWrite.getAndAdd(1_000_000_000L / rate) - System.nanoTime());
        insert(db);
    }

    private void probe(Connection db, String entries) throws SQLException {
        LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(100_000_000));
        try (PreparedStatement look = db.prepareStatement("SELECT FROM " + entries + " WHERE token = ?")) {
            look.setLong(1, insert(db));
            long committed = System.nanoTime();
            while (!look.executeQuery().next()) {
                LockSupport.parkNanos(POLL.toNanos());
            }
            lags.add(System.nanoTime() - committed);
        }
    }

    /** Returns the token of the new entry. */
    private long insert(Connection db) throws SQLException {
        try (PreparedStatement insert =
                db.prepareStatement("INSERT INTO users VALUES (?, ?, ?) RETURNING hashtextextended(email, 0)")) {
            long id = ids.incrementAndGet();
            insert.setLong(1, ThreadLocalRandom.current().nextInt(10_000));
            insert.setLong(2, id);
            insert.setString(3, "user" + id + "@example.com");
            ResultSet token = insert.executeQuery();
            token.next();
            return token.getLong(1);
        }
    }
}
