package dev.cleave.transaction;

import java.util.concurrent.CompletableFuture;

/**
 * Holds a write on one node between its snapshot and its first row. The write waits for one advisory lock of the {@link
 * Usher}'s, and touches no row if it then finds a second one, the veto, still held.
 *
 * <pre>
 * WITHHELD --give--> OVER;  WITHHELD --decline--> DECLINED --end--> OVER
 * </pre>
 */
public final class Turn {
    private enum State {
        WITHHELD,
        DECLINED,
        OVER
    }

    private final Usher.Ticket ticket;
    private final long key;
    private final long veto;
    private final Runnable check;
    private final CompletableFuture<?> locked;
    private State state = State.WITHHELD;

    /** @param check throws if the statement is to stop */
    Turn(Usher.Ticket ticket, long key, long veto, Runnable check) {
        this.ticket = ticket;
        this.key = key;
        this.veto = veto;
        this.check = check;
        locked = ticket.run("SELECT pg_advisory_lock(%d), pg_advisory_lock(%d)".formatted(key, veto));
    }

    /** For the write's text. It is evaluated once, and is false if the turn is declined. */
    public String condition() {
        return "(SELECT cleave.await_turn(%d, %d))".formatted(key, veto);
    }

    /** Before the write runs. */
    public void awaitWithheld() {
        Gate.await(locked, check);
    }

    /** Lets the write go on. */
    public void give() {
        state = State.OVER;
        Gate.await(ticket.runLast(unlock(veto) + "; " + unlock(key)), check);
    }

    /** Has the write end without touching a row. It does not wait. */
    public void decline() {
        if (state == State.WITHHELD) {
            state = State.DECLINED;
            ticket.run(unlock(key));
        }
    }

    /** Once a declined write has ended. Throws unless the veto has lasted until now. */
    public void confirmDeclined() {
        Gate.await(end(), check);
    }

    /** Frees what is left of it. */
    CompletableFuture<?> end() {
        decline();
        if (isOver()) {
            return CompletableFuture.completedFuture(null);
        }
        state = State.OVER;
        return ticket.runLast(unlock(veto));
    }

    boolean isOver() {
        return state == State.OVER;
    }

    private static String unlock(long key) {
        return "SELECT pg_advisory_unlock(" + key + ")";
    }
}
