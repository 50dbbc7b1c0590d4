package dev.cleave.torture;

/** Something that Cleave promises will not happen, and did. */
record Anomaly(Kind kind, String detail) {
    enum Kind {
        /** A write was acknowledged or read, and is not there at the end. */
        LOST,
        /** A write took effect twice, or two clients got the same unique thing. */
        DOUBLED,
        /** Part of a transaction was seen, or stayed, without the rest. */
        TORN,
        /** A read missed what had been acknowledged or read before it began. */
        STALE,
        /** A write took effect that had failed, or that nobody made. */
        PHANTOM,
        /** A client got an error that it should never get, or a router logged one. */
        ERROR,
        /** Too little got done, or something never ended. */
        STUCK,
        /** The cluster did not clean up after itself. */
        LEFTOVER
    }
}
