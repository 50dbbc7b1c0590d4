package dev.cleave.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** Runs PostgreSQL's client programs. A test that needs one that is not on the PATH is skipped. */
public final class Programs {
    /** The output is both standard output and standard error. */
    public record Outcome(int code, String output) {}

    private Programs() {}

    /** Runs a script up to its first error. */
    public static Outcome psql(NodeUrl url, Path script) {
        return run("psql", "-Xq", "--variable=ON_ERROR_STOP=1", "--file=" + script, url.textWithPassword());
    }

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
