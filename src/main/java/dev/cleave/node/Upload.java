package dev.cleave.node;

import dev.cleave.error.SqlError;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Sends one long message in parts, no faster than the node reads. A message cannot be broken off. So if its statement is
 * stopped meanwhile, the rest is still sent if that is quick, which saves the connection and its transaction.
 */
final class Upload {
    private static final int PART_BYTES = 60 * 1024;
    private static final Duration GRACE = Duration.ofSeconds(1);

    private final NodeConnection connection;
    private final Runnable check;
    private @Nullable SqlError stop;
    private long deadline;

    /** @param check throws if the statement is to stop */
    Upload(NodeConnection connection, Runnable check) {
        this.connection = connection;
        this.check = check;
    }

    /** Why the statement must not be executed, though its message is whole. */
    @Nullable
    SqlError stop() {
        return stop;
    }

    /** If it throws, the connection is of no more use. */
    void sendIfFull() {
        if (connection.copy().size() >= PART_BYTES) {
            connection.openExchange();
            connection.flush(this::goOn);
            goOn();
        }
    }

    private void goOn() {
        if (!connection.isOpen()) {
            throw connection.loss();
        } else if (stop == null) {
            try {
                check.run();
            } catch (SqlError reason) {
                stop = reason;
                deadline = System.nanoTime() + GRACE.toNanos();
            }
        } else if (System.nanoTime() - deadline > 0) {
            throw stop;
        }
    }
}
