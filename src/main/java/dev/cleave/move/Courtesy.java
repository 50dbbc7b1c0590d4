package dev.cleave.move;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Lets the {@link Watch} cut a round short for a waiting client, at the cost of that round alone. A cancel goes out only
 * while a round is being applied, so it never hits a commit: a server drops one that finds it between statements.
 */
final class Courtesy {
    static final Duration FIRST_PATIENCE = Duration.ofMillis(50);

    private volatile boolean copied;
    private volatile Duration patience = FIRST_PATIENCE;
    private boolean inRound;
    private boolean interrupted;

    /** Applies a round. One that is interrupted fails as if it had met a lock. */
    long during(LongSupplier round) {
        enter();
        long entries;
        try {
            entries = round.getAsLong();
        } catch (RuntimeException e) {
            if (leave() && Errors.stateOf(e).equals(SqlState.QUERY_CANCELED)) {
                // The next round has more to do, so steady clients could otherwise stop them all.
                patience = patience.multipliedBy(2);
                throw new SqlError(SqlState.LOCK_NOT_AVAILABLE, "cleave: a round gave way to a client");
            }
            throw e;
        }
        leave();
        patience = FIRST_PATIENCE;
        return entries;
    }

    /** From any thread. Runs the cancel if a round is being applied, and keeps that from ending meanwhile. */
    synchronized void interrupt(Runnable cancel) {
        if (inRound) {
            interrupted = true;
            cancel.run();
        }
    }

    /** Whether the rounds have begun. */
    boolean hasCopied() {
        return copied;
    }

    /** How long a client may wait for the present round. */
    Duration patience() {
        return patience;
    }

    private synchronized void enter() {
        copied = true;
        inRound = true;
        interrupted = false;
    }

    private synchronized boolean leave() {
        inRound = false;
        return interrupted;
    }
}
