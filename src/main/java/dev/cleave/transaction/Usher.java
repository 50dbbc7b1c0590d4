package dev.cleave.transaction;

import static java.util.stream.Collectors.joining;

import dev.cleave.node.NodeConnection;
import io.netty.channel.EventLoop;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Holds the locks of all of a router's {@link Turn}s, on one connection to each node. Their keys cannot be guessed, so
 * that connection never waits. All its state belongs to one event loop.
 */
final class Usher {
    private record Errand(String sql, CompletableFuture<?> done) {}

    private final Control control;
    private final EventLoop loop;
    private final SecureRandom keys = new SecureRandom();
    private final Map<String, Desk> desks = new HashMap<>();

    /** @param control whose pools nobody else draws on, since a turn may be withheld for any time */
    Usher(Control control) {
        this.control = control;
        loop = control.pools().loop();
    }

    /** From any thread. The turn must be given or ended, whatever happens. */
    Turn withhold(String node, Runnable check) {
        return new Turn(new Ticket(node), keys.nextLong(), keys.nextLong(), check);
    }

    /** Runs one turn's statements in order and on one connection. Once that is lost, they fail. */
    final class Ticket {
        private final String node;
        private @Nullable Desk desk;

        private Ticket(String node) {
            this.node = node;
        }

        CompletableFuture<?> run(String sql) {
            return submit(sql, false);
        }

        CompletableFuture<?> runLast(String sql) {
            return submit(sql, true);
        }

        private CompletableFuture<?> submit(String sql, boolean last) {
            Errand errand = new Errand(sql, new CompletableFuture<>());
            loop.execute(() -> {
                if (desk == null) {
                    desk = desks.compute(node, (key, known) -> known == null || known.isLost() ? new Desk(key) : known);
                    desk.tickets++;
                }
                desk.tickets -= last ? 1 : 0;
                desk.add(errand);
            });
            return errand.done();
        }
    }

    /** One connection, for as long as it has tickets. What comes in while it is busy goes in its next message. */
    private final class Desk {
        private final String node;
        private final CompletableFuture<NodeConnection> connection;
        private final List<Errand> waiting = new ArrayList<>();
        private int tickets;
        private boolean busy;

        Desk(String node) {
            this.node = node;
            connection = CompletableFuture.completedFuture(node).thenCompose(control::acquire);
        }

        boolean isLost() {
            return connection.isCompletedExceptionally()
                    || (connection.isDone() && !connection.join().isOpen());
        }

        void add(Errand errand) {
            waiting.add(errand);
            if (!busy) {
                next();
            }
        }

        private void next() {
            busy = !waiting.isEmpty();
            if (busy) {
                send();
            } else if (tickets == 0) {
                desks.remove(node, this);
                connection.thenAccept(control::release);
            }
        }

        private void send() {
            List<Errand> batch = List.copyOf(waiting);
            waiting.clear();
            String sql = batch.stream().map(Errand::sql).collect(joining("; "));
            connection.thenCompose(open -> control.value(open, sql)).whenComplete((value, failure) -> {
                if (failure == null) {
                    batch.forEach(errand -> errand.done().complete(null));
                } else {
                    // Nobody knows which locks it holds now.
                    connection.thenAccept(NodeConnection::close);
                    batch.forEach(errand -> errand.done().completeExceptionally(failure));
                }
                next();
            });
        }
    }
}
