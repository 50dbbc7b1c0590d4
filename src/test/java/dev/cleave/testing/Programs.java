package dev.cleave.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Runs PostgreSQL's client programs. A test that needs one that is not on the PATH is skipped. */
public final class Programs {
    /** The output is both standard output and standard error. */
    public record Outcome(int code, String output) {}

    private Programs() {}

    public static Outcome run(String... command) {
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
        Process process;
        try {
            process = builder.start();
        } catch (IOException missing) {
            return abort(command[0] + " is not on the PATH");
        }
        try {
            process.getOutputStream().close();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            return new Outcome(process.onExit().join().exitValue(), output);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
