package dev.cleave.capture.index;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Where background work waits, and learns that its thread has been told to stop. */
final class Pause {
    private Pause() {}

    static void take(Duration time) {
        LockSupport.parkNanos(time.toNanos());
        checkStop();
    }

    static void checkStop() {
        if (Thread.currentThread().isInterrupted()) {
            throw new SqlError(SqlState.ADMIN_SHUTDOWN, "cleave: this router has stopped working on global indexes");
        }
    }
}
