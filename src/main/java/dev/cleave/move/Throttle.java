package dev.cleave.move;

import java.time.Duration;
import java.util.function.LongSupplier;

/** Shares one rate among all running copies. */
final class Throttle {
    /** How much idle time a copy may make up for. It evens out the sleeps that last longer than was asked. */
    private static final long CREDIT_NANOS = Duration.ofMillis(50).toNanos();

    private final LongSupplier clock;
    private long paidUntil;

    /** @param clock in nanoseconds */
    Throttle(LongSupplier clock) {
        this.clock = clock;
        this.paidUntil = clock.getAsLong();
    }

    /** How long the caller must wait for having sent these bytes. */
    synchronized Duration charge(long bytes, long bytesPerSecond) {
        long now = clock.getAsLong();
        long owed = Math.max(paidUntil - now, -CREDIT_NANOS) + (long) (bytes * 1e9 / bytesPerSecond);
        paidUntil = now + owed;
        return Duration.ofNanos(Math.max(0, owed));
    }

    /** Drops what is owed, which a copy that has ended must not leave to the next. */
    synchronized void forgive() {
        paidUntil = clock.getAsLong();
    }
}
