package dev.cleave.benchmark;

import dev.cleave.node.Jdbc;
import dev.cleave.node.NodeUrl;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;

/** Clients that each repeat one step as fast as they can, in spells, and count it. They use pgjdbc as it comes. */
final class Load implements AutoCloseable {
    interface Step {
        void run(Connection db, int client) throws SQLException;
    }

    private static final Duration SPELL = Duration.ofMillis(250);

    /** The JVM counts as warm once it compiles for less than this in a round. */
    private static final Duration COMPILING = Duration.ofMillis(25);

    private static final int MOST_WARM_UPS = 60;

    private final List<Connection> connections = new ArrayList<>();
    private final Step step;
    private final LongAdder steps = new LongAdder();
    private long nanos;

    /** The clients are spread over the routers. */
    Load(List<NodeUrl> routers, int clients, Step step) {
        this.step = step;
        for (int i = 0; i < clients; i++) {
            connections.add(Jdbc.connect(routers.get(i % routers.size()), Map.of("preferQueryMode", "extended")));
        }
    }

    /** Runs two sides in turn: until the JVM is warm, and then for so many timed spells each. */
    static void alternate(List<Load> one, List<Load> other, int rounds)
            throws InterruptedException, ExecutionException {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            for (int round = 0, quiet = 0; quiet < 2 && round < MOST_WARM_UPS; round++) {
                long before = compiler.getTotalCompilationTime();
                run(threads, List.of(one, other), false);
                quiet = compiler.getTotalCompilationTime() - before < COMPILING.toMillis() ? quiet + 1 : 0;
            }
            for (int round = 0; round < rounds; round++) {
                run(threads, round % 2 == 0 ? List.of(one, other) : List.of(other, one), true);
            }
        } finally {
            threads.shutdown();
        }
    }

    private static void run(ExecutorService threads, List<List<Load>> sides, boolean counts)
            throws InterruptedException, ExecutionException {
        for (List<Load> side : sides) {
            List<Callable<Boolean>> clients = new ArrayList<>();
            for (Load load : side) {
                clients.addAll(load.spell(SPELL, counts));
            }
            for (Future<Boolean> client : threads.invokeAll(clients)) {
                client.get();
            }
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
        for (Connection connection : connections) {
            int client = tasks.size();
            tasks.add(() -> {
                step.run(connection, client);
                while (System.nanoTime() - end < 0) {
                    steps.add(counts ? 1 : 0);
                    step.run(connection, client);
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
        try {
            for (Connection connection : connections) {
                connection.close();
            }
        } catch (SQLException e) {
            throw Jdbc.error(e);
        }
    }
}
