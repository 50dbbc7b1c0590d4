package dev.cleave.capture.index;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import dev.cleave.testing.TestCluster;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** A client that keeps writing to a table {@code (k, id, code)}, and fails on any error. Its ids are negative. */
final class Churn implements AutoCloseable {
    private final AtomicInteger statements = new AtomicInteger();
    private final CompletableFuture<Void> done;
    private volatile boolean closed;

    Churn(NodeUrl router, String table, long seed) {
        done = CompletableFuture.runAsync(
                () -> write(router, table, new Random(seed)), task -> new Thread(task).start());
        awaitMore();
    }

    void awaitMore() {
        int wanted = statements.get() + 10;
        TestCluster.eventually("the writer goes on", () -> done.isDone() || statements.get() >= wanted);
    }

    @Override
    public void close() {
        closed = true;
        done.join();
    }

    private void write(NodeUrl router, String table, Random random) {
        try (AdminConnection client = AdminConnection.open(router)) {
            while (!closed) {
                int key = random.nextInt(20);
                int id = -statements.incrementAndGet();
                String some = "k = %d AND id %% 5 = %d".formatted(key, random.nextInt(9) - 4);
                client.run(
                        switch (random.nextInt(6)) {
                            case 0 -> "DELETE FROM %s WHERE %s".formatted(table, some);
                            case 1 ->
                                "UPDATE %s SET code = nullif('c' || (id + %d) %% 7, 'c0') WHERE %s"
                                        .formatted(table, id, some);
                            case 2 -> "UPDATE %s SET k = %d WHERE %s".formatted(table, random.nextInt(20), some);
                            default ->
                                "INSERT INTO %s VALUES (%d, %d, 'c%d')".formatted(table, key, id, random.nextInt(7));
                        });
            }
        }
    }
}
