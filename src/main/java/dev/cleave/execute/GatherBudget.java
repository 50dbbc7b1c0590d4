package dev.cleave.execute;

import java.util.concurrent.atomic.AtomicLong;

/** Bounds the rows that statements hold in the router: for one statement, and for all together. */
public final class GatherBudget {
    /** A gathered byte is copied twice more on its way to a node. */
    private static final int SHARE_OF_HEAP = 5;

    private final long total = Runtime.getRuntime().maxMemory() / SHARE_OF_HEAP;
    private final long perStatement;
    private final AtomicLong taken = new AtomicLong();

    public GatherBudget(long perStatement) {
        this.perStatement = Math.min(perStatement, total);
    }

    long perStatement() {
        return perStatement;
    }

    boolean tryTake(long bytes) {
        if (taken.addAndGet(bytes) <= total) {
            return true;
        }
        giveBack(bytes);
        return false;
    }

    void giveBack(long bytes) {
        taken.addAndGet(-bytes);
    }
}
