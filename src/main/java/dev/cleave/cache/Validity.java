package dev.cleave.cache;

/**
 * For how long the answer to a read may be given. Any DDL or change of rights makes a new epoch.
 *
 * @param deadline by {@link System#nanoTime}
 */
record Validity(long epoch, long deadline, Versions.Basis basis) {
    /** This is the hot path. */
    boolean holdsAt(long currentEpoch) {
        return epoch == currentEpoch && basis.holds() && nanosLeft() > 0;
    }

    long nanosLeft() {
        return deadline - System.nanoTime();
    }
}
