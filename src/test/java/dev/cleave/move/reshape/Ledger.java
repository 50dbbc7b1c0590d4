package dev.cleave.move.reshape;

import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.NodeUrl;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;

/** Clients that read and write one table, and fail on any error or wrong answer. Its first rows never change. */
final class Ledger implements AutoCloseable {
    private static final int FIRST_ROWS = 300;
    private static final int TENANTS = 30;

    private final String table;
    private final List<CompletableFuture<Void>> clients = new ArrayList<>();
    private final AtomicInteger written = new AtomicInteger();
    private volatile boolean stopped;

    Ledger(String table, List<NodeUrl> routers) {
        this.table = table;
        for (NodeUrl router : routers) {
            start(router, this::read);
            start(router, this::write);
        }
    }

    static void create(TestCluster cluster, String table) {
        cluster.run(
                "CREATE TABLE %s (tenant bigint, id bigserial, amount int)".formatted(table),
                "INSERT INTO %s (tenant, amount) SELECT n %% %d, 0 FROM generate_series(1, %d) n"
                        .formatted(table, TENANTS, FIRST_ROWS));
    }

    void awaitProgress() {
        int before = written.get();
        eventually(
                "the clients write",
                () -> written.get() > before + 3 || clients.stream().anyMatch(CompletableFuture::isDone));
    }

    /** Stops the clients, and checks that each acknowledged row is there once. */
    void audit(TestCluster cluster) {
        close();
        assertThat(cluster.run("SELECT count(*), count(DISTINCT id), sum(amount) FROM " + table))
                .containsExactly("%1$d|%1$d|%2$d".formatted(FIRST_ROWS + written.get(), 2 * written.get()));
    }

    @Override
    public void close() {
        stopped = true;
        clients.forEach(CompletableFuture::join);
    }

    private void read(Wire wire, Random random) {
        String first = "SELECT count(*) FROM %s WHERE amount = 0".formatted(table);
        assertThat(wire.value(first)).isEqualTo(Integer.toString(FIRST_ROWS));
        assertThat(wire.value(first + " AND tenant = " + random.nextInt(TENANTS)))
                .isEqualTo(Integer.toString(FIRST_ROWS / TENANTS));
        assertThat(wire.value(first + " AND id = " + (1 + random.nextInt(FIRST_ROWS))))
                .isEqualTo("1");
    }

    /** It reads first, so that it has locks on the table while it is held. */
    private void write(Wire wire, Random random) {
        int tenant = random.nextInt(TENANTS);
        wire.rows("BEGIN");
        read(wire, random);
        String id = wire.value("INSERT INTO %s (tenant, amount) VALUES (%d, 1) RETURNING id".formatted(table, tenant));
        assertThat(wire.rows("UPDATE %s SET amount = 2 WHERE tenant = %d AND id = %s RETURNING id"
                        .formatted(table, tenant, id)))
                .containsExactly(id);
        wire.rows("COMMIT");
        written.incrementAndGet();
    }

    private void start(NodeUrl router, BiConsumer<Wire, Random> round) {
        Random random = new Random(clients.size());
        Runnable client = () -> {
            try (Wire wire = Wire.connect(router)) {
                while (!stopped) {
                    round.accept(wire, random);
                    LockSupport.parkNanos(Duration.ofMillis(5).toNanos());
                }
            }
        };
        clients.add(CompletableFuture.runAsync(client, work -> new Thread(work).start()));
    }
}
