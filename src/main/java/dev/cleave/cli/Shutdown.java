package dev.cleave.cli;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Turns SIGTERM and Ctrl-C into a request that a command can honour in its own time, with its own exit code. */
final class Shutdown {
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private final CompletableFuture<Void> requested = new CompletableFuture<>();
    private final CompletableFuture<Integer> exitCode = new CompletableFuture<>();
    private volatile Duration patience = Duration.ZERO;

    /** From now on a signal waits for the command to end. Until then it only runs the {@link #onRequest} actions. */
    void promiseToHonour() {
        promiseToHonour(Duration.ZERO);
    }

    /** For a command that may take this much longer than others to end. */
    void promiseToHonour(Duration more) {
        patience = PATIENCE.plus(more);
    }

    void request() {
        requested.complete(null);
    }

    boolean isRequested() {
        return requested.isDone();
    }

    void onRequest(Runnable action) {
        requested.thenRun(action);
    }

    void awaitRequest() {
        requested.join();
    }

    void commandEnded(int code) {
        exitCode.complete(code);
    }

    /** The JVM's shutdown hook. Only a halt can replace the signal's exit code. */
    void onJvmExit() {
        if (exitCode.isDone()) {
            return;
        }
        request();
        if (!patience.isZero()) {
            Runtime.getRuntime()
                    .halt(exitCode.completeOnTimeout(Exit.FAILED, patience.toSeconds(), TimeUnit.SECONDS)
                            .join());
        }
    }
}
