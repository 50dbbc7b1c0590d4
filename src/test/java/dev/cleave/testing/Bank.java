package dev.cleave.testing;

import dev.cleave.node.NodeUrl;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;

/**
 * Keeps a cluster busy until it is closed. Transfers between {@code accounts} commit across nodes and add {@code entries},
 * others go through the outbox to {@code credit}, and the accounts move from node to node.
 */
public final class Bank implements AutoCloseable {
    private final NodeUrl router;
    private final int accounts;
    private final AtomicInteger transfers = new AtomicInteger();
    private final AtomicInteger moves = new AtomicInteger();
    private final List<CompletableFuture<Void>> clients;
    private volatile boolean closed;

    /** The accounts have the ids from 1 on. */
    public Bank(NodeUrl router, int accounts) {
        this.router = router;
        this.accounts = accounts;
        clients = List.of(repeat(1, this::transfer), repeat(2, this::send), repeat(3, this::move));
    }

    /** Waits for some more transfers, and for one more move. */
    public void awaitProgress() {
        int transfersBefore = transfers.get();
        int movesBefore = moves.get();
        TestCluster.eventually("the bank is busy", () -> {
            clients.forEach(client -> client.getNow(null));
            return transfers.get() > transfersBefore + 10 && moves.get() > movesBefore;
        });
    }

    @Override
    public void close() {
        closed = true;
        clients.forEach(CompletableFuture::join);
    }

    private void transfer(Wire wire, Random random) {
        int from = 1 + random.nextInt(accounts / 2);
        int to = from + accounts / 2;
        wire.rows("""
                UPDATE accounts SET balance = balance - 7 WHERE id = %1$d;
                UPDATE accounts SET balance = balance + 7 WHERE id = %2$d;
                INSERT INTO entries (account, amount) VALUES (%1$d, -7), (%2$d, 7)""".formatted(from, to));
        transfers.incrementAndGet();
    }

    private void send(Wire wire, Random random) {
        int from = 1 + random.nextInt(accounts);
        wire.rows(
                "UPDATE accounts SET balance = balance - 1 WHERE id = %d; SELECT cleave.send('tenant', %d, 'credit', '1')"
                        .formatted(from, 1 + random.nextInt(accounts)));
    }

    private void move(Wire wire, Random random) {
        List<String> nodes = wire.rows("SELECT name FROM cleave.nodes");
        wire.rows("CALL cleave.move_partition('tenant', 1, '%s')".formatted(nodes.get(moves.get() % nodes.size())));
        moves.incrementAndGet();
    }

    private CompletableFuture<Void> repeat(int seed, BiConsumer<Wire, Random> work) {
        return CompletableFuture.runAsync(
                () -> {
                    Random random = new Random(seed);
                    try (Wire wire = Wire.connect(router)) {
                        while (!closed) {
                            work.accept(wire, random);
                        }
                    }
                },
                job -> new Thread(job).start());
    }
}
