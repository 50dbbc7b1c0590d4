package dev.cleave.move.reshape;

/** The points that a reshape passes, at which a test can stop it. */
public enum Step {
    FROZEN,
    COPIED,
    /** Every node but home has prepared. */
    PREPARED,
    /** Home has committed, and the others are still prepared. */
    DECIDED,
    /** Every node has committed, and the tables are still frozen. */
    COMMITTED,
    THAWED
}
