package dev.cleave.heat;

import java.util.random.RandomGenerator;

/** Picks about a thousand of a shape's executions a second, or all of them if there are fewer. */
final class Lottery {
    static final int PICKS_A_SECOND = 1000;

    private static final long PERIOD_NANOS = 250_000_000;
    private static final int PICKS_A_PERIOD = PICKS_A_SECOND / 4;

    /** Too rare and too costly to leave to chance. */
    private static final long SLOW_NANOS = 20_000_000;

    private volatile int odds = 1;
    private volatile long periodStart;
    private int picks;

    /** For how many executions this one stands; 0 if it is not picked. Such a one writes to no shared memory. Hot. */
    int draw(long now, long nanosTaken, RandomGenerator random) {
        if (nanosTaken >= SLOW_NANOS) {
            return 1;
        }
        if (Math.abs(now - periodStart) >= PERIOD_NANOS) {
            adjust(now);
        }
        int weight = odds;
        if (weight > 1 && random.nextInt(weight) != 0) {
            return 0;
        }
        picked(now);
        return weight;
    }

    private synchronized void picked(long now) {
        if (++picks > 2 * PICKS_A_PERIOD) {
            odds *= 2;
            picks = 0;
            periodStart = now;
        }
    }

    private synchronized void adjust(long now) {
        long elapsed = Math.abs(now - periodStart);
        if (elapsed >= PERIOD_NANOS) {
            double executions = (double) picks * odds * PERIOD_NANOS / elapsed;
            odds = (int) Math.max(1, executions / PICKS_A_PERIOD);
            picks = 0;
            periodStart = now;
        }
    }
}
