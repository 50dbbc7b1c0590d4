package dev.cleave.transaction;

/** What a transaction wants of a node. */
public enum Use {
    /** A statement that touches no row, such as SET. */
    CONTROL(false, false),
    READ(true, false),
    WRITE(true, true),
    /** A write whose outcome does not depend on a snapshot of the client's rows: DDL, and Cleave's own. */
    BLIND_WRITE(false, true),
    /** Likewise, but of the client's rows: COPY. */
    LOAD(false, true),
    /** Likewise, but of entries, and so without the locks of DDL. */
    UPKEEP(false, true);

    final boolean reads;
    final boolean writes;

    Use(boolean reads, boolean writes) {
        this.reads = reads;
        this.writes = writes;
    }
}
