package dev.cleave.benchmark;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;

/** Clients that each repeat one step as fast as they can, in spells, and count it. */
final class Load implements AutoCloseable {
    interface Step {
        void run(Connection db, int client) throws SQLException;
    }

    private static final Duration SPELL = Duration.ofMillis(250);

    private final List<AdminConnection> connections = new ArrayList<>();
    private final Step step;
    private final LongAdder steps = new LongAdder();
    private long nanos;

    /** The clients are spread over the routers. */
    Load(List<NodeUrl> routers, int clients, Step step) {
        this.step = step;
        for (int i = 0; i < clients; i++) {
            connections.add(AdminConnection.open(routers.get(i % routers.size())));
        }
    }

    /** Runs two sides in turn: for so many timed spells each, after half as many that warm up. */
    static void alternate(List<Load> one, List<Load> other, int rounds)
            throws InterruptedException, ExecutionException {
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            for (int round = -rounds / 2; round < rounds; round++) {
                for (List<Load> side : round % 2 == 0 ? List.of(one, other) : List.of(other, one)) {
                    List<Callable<Boolean>> clients = new ArrayList<>();
                    for (Load load : side) {
                        clients.addAll(load.spell(SPELL, round >= 0));
                    }
                    for (Future<Boolean> client : threads.invokeAll(clients)) {
                        client.get();
                    }
                }
            }
        } finally {
            threads.shutdown();
        }
    }

    void print(String what, Load against) {
        System.out.printf(
                "%-44s %9.0f %9.0f %6.2f%n", what, perSecond(), against.perSecond(), perSecond() / against.perSecond());
    }

    /** One task for each client, all of which must start now. */
    List<Callable<Boolean>> spell(Duration length, boolean counts) {
        long end = System.nanoTime() + length.toNanos();
        nanos += counts ? length.toNanos() : 0;
        List<Callable<Boolean>> tasks = new ArrayList<>();
        for (AdminConnection connection : connections) {
            int client = tasks.size();
            tasks.add(() -> {
                step.run(connection.jdbc(), client);
                while (System.nanoTime() - end < 0) {
                    steps.add(counts ? 1 : 0);
                    step.run(connection.jdbc(), client);
                }
                return true;
            });
        }
        return tasks;
    }

    double perSecond() {
        return steps.sum() * 1e9 / nanos;
    }

    @Override
    public void close() {
        connections.forEach(AdminConnection::close);
    }
}
