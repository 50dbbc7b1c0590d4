package dev.cleave.cli;

import dev.cleave.error.SqlError;

/** Exit codes. Scripts rely on them. */
final class Exit {
    static final int OK = 0;
    static final int FAILED = 1;
    static final int USAGE = 2;
    static final int NO_CONNECTION = 3;
    static final int BUG = 70;
    static final int INTERRUPTED = 130;

    private Exit() {}

    /** Tells "could not get in" from other failures: a lost connection, a refused login, a server not yet or no longer up. */
    static int of(SqlError error) {
        return error.state().matches("08...|28...|3D000|53300|57P0[123]") ? NO_CONNECTION : FAILED;
    }
}
