package dev.cleave.console;

import dev.cleave.console.Health.State;
import dev.cleave.error.SqlError;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Finds the cluster's health by trying the router and each node. An answer is reused briefly, to spare the nodes. */
public final class HealthCheck implements Supplier<Health> {
    private static final Duration PATIENCE = Duration.ofSeconds(2);
    private static final Duration SHELF_LIFE = Duration.ofMillis(500);
    private static final int SSL_REQUEST = (1234 << 16) | 5679;

    private final InetSocketAddress router;
    private final Supplier<Map<String, NodeUrl>> nodes;
    private @Nullable Health last;
    private long lastAt;

    public HealthCheck(InetSocketAddress router, Supplier<Map<String, NodeUrl>> nodes) {
        this.router = router;
        this.nodes = nodes;
    }

    @Override
    public synchronized Health get() {
        if (last == null || System.nanoTime() - lastAt > SHELF_LIFE.toNanos()) {
            last = check();
            lastAt = System.nanoTime();
        }
        return last;
    }

    private Health check() {
        CompletableFuture<State> listener = probe(this::routerAnswers);
        Map<String, CompletableFuture<State>> probes = new LinkedHashMap<>();
        nodes.get().forEach((name, url) -> probes.put(name, probe(() -> acceptsLogin(url))));
        Map<String, State> states = new LinkedHashMap<>();
        probes.forEach((name, probe) -> states.put(name, probe.join()));
        return Health.of(listener.join(), states);
    }

    private static CompletableFuture<State> probe(BooleanSupplier isUp) {
        return CompletableFuture.supplyAsync(
                () -> isUp.getAsBoolean() ? State.UP : State.DOWN, task -> new Thread(task, "cleave-health").start());
    }

    /** The kernel accepts a connection even for a router that is stuck. Only an event loop answers this request. */
    private boolean routerAnswers() {
        try (Socket socket = new Socket()) {
            socket.connect(router, (int) PATIENCE.toMillis());
            socket.setSoTimeout((int) PATIENCE.toMillis());
            socket.getOutputStream()
                    .write(ByteBuffer.allocate(8).putInt(8).putInt(SSL_REQUEST).array());
            int answer = socket.getInputStream().read();
            return answer == 'N' || answer == 'S';
        } catch (IOException e) {
            return false;
        }
    }

    private static boolean acceptsLogin(NodeUrl url) {
        try {
            AdminConnection.open(new NodeUrl(url.hosts(), url.user(), url.password(), url.database(), PATIENCE))
                    .close();
            return true;
        } catch (SqlError e) {
            return false;
        }
    }
}
