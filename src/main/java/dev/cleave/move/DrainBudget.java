package dev.cleave.move;

import java.time.Duration;

/** How long a handover may hold clients while the routers drain. It starts short, and grows until one try fits. */
final class DrainBudget {
    private static final Duration FIRST = Duration.ofMillis(100);

    /** Writers that overlap without end are outwaited only by a budget as long as one of them lasts. */
    private static final Duration LAST = Duration.ofSeconds(5);

    private static final int TRIES_WITH_SLOW_WRITERS = 6;

    /** Overloaded routers and reads that are slow to take their snapshots hold up a drain too, and no node shows them. */
    private static final int TRIES_WITHOUT = 10;

    private Duration allowed = FIRST;
    private int tries;

    Duration allowed() {
        return allowed;
    }

    /** After a try that failed, with the time that the source's writers had taken to end before it. */
    void failed(Duration writersLast) {
        boolean writersAreSlow = writersLast.multipliedBy(2).compareTo(allowed) > 0;
        if (++tries >= (writersAreSlow ? TRIES_WITH_SLOW_WRITERS : TRIES_WITHOUT)) {
            Duration doubled = allowed.multipliedBy(2);
            allowed = doubled.compareTo(LAST) < 0 ? doubled : LAST;
        }
    }
}
