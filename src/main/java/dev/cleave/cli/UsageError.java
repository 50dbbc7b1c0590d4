package dev.cleave.cli;

/** A mistake in the command line that shows only once the options are put together. */
final class UsageError extends RuntimeException {
    private static final long serialVersionUID = 1;

    UsageError(String message) {
        super(message);
    }

    static void require(boolean condition, String complaint) {
        if (!condition) {
            throw new UsageError(complaint);
        }
    }
}
