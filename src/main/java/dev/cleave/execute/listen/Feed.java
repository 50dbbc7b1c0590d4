package dev.cleave.execute.listen;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.NodeConnection;
import dev.cleave.node.NodeSql;
import dev.cleave.node.NodeUrl;
import dev.cleave.session.Subscription;
import dev.cleave.transaction.Signature;
import dev.cleave.wire.Backend;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Encoding;
import dev.cleave.wire.Notification;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The connection on which a router listens to one node. It groups what it hears by transaction. */
final class Feed implements NodeSql {
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    /** So that a node that never pauses does not keep the others from being heard. */
    private static final int MESSAGES_AT_A_TIME = 1_000;

    /** Notifications that have committed on this node, and the name under which others may still have to. */
    record Batch(List<Notification> notifications, @Nullable String transaction) {}

    private final NodeConnection connection;
    private final NodeUrl url;
    private final Consumer<String> onOverflow;
    private final ArrayDeque<Batch> batches = new ArrayDeque<>();
    /** The latest notifications of one process, whose signature may yet follow. */
    private final List<Notification> unsigned = new ArrayList<>();

    private long bytes;

    /** @param onOverflow gets the channel of each notification for which there is no room */
    Feed(NodeConnection connection, NodeUrl url, Consumer<String> onOverflow) {
        this.connection = connection;
        this.url = url;
        this.onOverflow = onOverflow;
    }

    NodeUrl url() {
        return url;
    }

    /** Reads what has arrived, and says whether there is more. */
    boolean read() {
        for (int i = 0; i < MESSAGES_AT_A_TIME && connection.hasAnswer(); i++) {
            hear(connection.receive());
        }
        boolean more = connection.hasAnswer();
        if (!more && !unsigned.isEmpty()) {
            catchUp();
        }
        return more;
    }

    /** Reads all that has committed so far. */
    void catchUp() {
        run("");
    }

    /** A node sends whole transactions before ReadyForQuery, so what has no signature by then never gets one. */
    @Override
    public List<List<@Nullable String>> rows(String sql) {
        connection.query(sql);
        List<List<@Nullable String>> rows = new ArrayList<>();
        for (Backend message = next(); message.type() != Backend.READY; message = next()) {
            switch (message.type()) {
                case Backend.DATA_ROW -> rows.add(DataRow.texts(message.body(), Encoding.UTF8));
                case Backend.ERROR -> throw message.error(Encoding.UTF8);
                default -> hear(message);
            }
        }
        endBatch(null);
        return rows;
    }

    List<Batch> takeBatches() {
        List<Batch> taken = List.copyOf(batches);
        batches.clear();
        taken.forEach(batch -> batch.notifications().forEach(each -> bytes -= each.weight()));
        return taken;
    }

    boolean hasBatches() {
        return !batches.isEmpty();
    }

    void close() {
        connection.close();
    }

    private Backend next() {
        Backend message = connection.receive(PATIENCE);
        if (message == null) {
            throw new SqlError(
                    SqlState.CONNECTION_FAILURE,
                    "node \"%s\" has been silent for %d s".formatted(connection.node(), PATIENCE.toSeconds()));
        }
        return message;
    }

    private void hear(Backend message) {
        if (message.type() != Backend.NOTIFICATION) {
            return;
        }
        Notification notification = Notification.of(message.body());
        if (!unsigned.isEmpty() && unsigned.get(0).process() != notification.process()) {
            endBatch(null);
        }
        if (notification.channel().equals(Signature.CHANNEL)) {
            Signature.parse(notification.payload()).ifPresent(signature -> {
                unsigned.replaceAll(each -> each.from(signature.sender()));
                endBatch(signature.transaction());
            });
        } else if (bytes > Subscription.MAX_BYTES) {
            onOverflow.accept(notification.channel());
        } else {
            bytes += notification.weight();
            unsigned.add(notification);
        }
    }

    private void endBatch(@Nullable String transaction) {
        if (!unsigned.isEmpty()) {
            batches.add(new Batch(List.copyOf(unsigned), transaction));
            unsigned.clear();
        }
    }
}
