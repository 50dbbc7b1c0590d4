package dev.cleave.transaction;

import java.util.Map;

/** A reader's snapshots on several nodes, which the {@link Gate} has it take until they show one moment. */
public interface Snapshots {
    /**
     * Takes them, with no effect that {@link #discard} cannot undo. It may wait for locks.
     *
     * @param gateIsShut whether commits are waiting for this to return
     * @return for each node, the answer to {@link Gate#STAMP} there, asked after the snapshot was taken
     */
    Map<String, String> take(boolean gateIsShut);

    /** Gives them up. Table locks that are kept make the next attempt quick. */
    void discard();

    /** Whether there can be a second attempt. If not, the first gets shut gates and all the time that a reader may have. */
    default boolean canBeRetaken() {
        return true;
    }
}
