package dev.cleave.torture;

import static dev.cleave.sql.Quote.literal;

import dev.cleave.node.NodeSql;

/** What a run can take out of its cluster, to show that the test would notice. Each is an edit of a node's routine. */
enum Safeguard {
    /** A commit across nodes no longer keeps readers out. */
    GATE("cleave.enter_gate", "(?s)BEGIN.*END", "BEGIN END"),
    /** A move no longer waits for the transactions that have written to its rows. */
    BARRIER("cleave.log_change", "PERFORM pg_advisory_xact_lock_shared.*;", ""),
    /** A router without a lease keeps its connections, and is never told of a new epoch. */
    FENCING("cleave.least_epoch", "max\\(fence.epoch\\)", "max(0)");

    private final String routine;
    private final String pattern;
    private final String replacement;

    Safeguard(String routine, String pattern, String replacement) {
        this.routine = routine;
        this.pattern = pattern;
        this.replacement = replacement;
    }

    void removeFrom(NodeSql node) {
        String definition = node.value("SELECT pg_get_functiondef(%s::regproc)".formatted(literal(routine)));
        String edited = definition.replaceFirst(pattern, replacement);
        if (edited.equals(definition)) {
            throw new IllegalStateException("'%s' matches nothing in %s".formatted(pattern, definition));
        }
        node.run(edited);
    }
}
