package dev.cleave.relay;

/** One kind of work on one node. One thread calls it, and calls again after a failure. */
public interface Duty {
    /** Whether there is any. Every router asks this of an idle node, so it must be cheap. */
    boolean isDue();

    /** Does or starts some, and says whether that has happened or earlier work is still under way. It returns soon. */
    boolean advance();

    /** This router's turn is over. Work that is under way should end. */
    void standDown();
}
