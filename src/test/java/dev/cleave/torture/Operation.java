package dev.cleave.torture;

import org.jspecify.annotations.Nullable;

/**
 * One statement or transaction, as its client saw it. Times are those of {@link History#now}.
 *
 * @param error the SQLSTATE, unless it committed
 */
record Operation(
        String kind,
        long start,
        long end,
        Outcome outcome,
        @Nullable String error) {
    enum Outcome {
        COMMITTED,
        /** Committed, with the warning that a node will show it only after recovery. */
        DELAYED,
        FAILED,
        /** It got {@code 08007}, or lost its connection. */
        UNKNOWN
    }

    boolean isAcknowledged() {
        return outcome == Outcome.COMMITTED || outcome == Outcome.DELAYED;
    }

    @Override
    public String toString() {
        return "%s at %.3f-%.3f s (%s)".formatted(kind, start / 1e9, end / 1e9, error == null ? outcome : error);
    }
}
