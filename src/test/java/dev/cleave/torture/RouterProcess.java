package dev.cleave.torture;

import dev.cleave.cli.Main;
import dev.cleave.embedded.EmbeddedNode;
import dev.cleave.node.NodeUrl;
import dev.cleave.testing.Server;
import dev.cleave.testing.TestCluster;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** {@code cleave serve} in a JVM of its own. It has a way to home that it shares with no other router. */
public final class RouterProcess implements AutoCloseable {
    private static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();

    private final String name;
    private final Proxy wayHome;
    private final Path log;
    private volatile int port;
    private volatile Process process;

    RouterProcess(String name, Server home, Path folder) throws IOException {
        this.name = name;
        wayHome = new Proxy(home);
        log = folder.resolve(name + ".log");
        Files.writeString(log, "");
        start();
    }

    /** Runs the command line until the test's JVM is gone, which closes standard input. */
    public static void main(String[] arguments) throws IOException {
        CompletableFuture.runAsync(RouterProcess::drainInput, work -> new Thread(work).start())
                .whenComplete((ended, failure) -> Runtime.getRuntime().halt(0));
        Main.main(arguments);
    }

    String name() {
        return name;
    }

    Proxy wayHome() {
        return wayHome;
    }

    ProcessHandle process() {
        return process.toHandle();
    }

    /** For the superuser. It changes with each start. */
    NodeUrl url() {
        NodeUrl home = wayHome.url();
        return NodeUrl.of(EmbeddedNode.HOST, port, home.user(), home.password(), home.database());
    }

    List<String> loggedErrors() throws IOException {
        return Files.readAllLines(log).stream()
                .filter(line -> line.contains(" ERROR ") || line.startsWith("Exception in thread"))
                .toList();
    }

    /** Returns once it listens. Another program may take a port first, or home be slow to answer, so it tries again. */
    void start() {
        TestCluster.eventually(name + " starts: see " + log, this::tryToStart);
    }

    void kill() {
        process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
        kill();
        wayHome.close();
    }

    private boolean tryToStart() {
        int chosen = EmbeddedNode.freePort();
        ProcessBuilder builder = new ProcessBuilder(
                        JAVA,
                        "-ea",
                        "-Xmx256m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:-UsePerfData",
                        RouterProcess.class.getName(),
                        "serve",
                        "--listen=" + EmbeddedNode.HOST + ":" + chosen,
                        "--http=" + EmbeddedNode.HOST + ":" + EmbeddedNode.freePort(),
                        "--log-level=info")
                .redirectError(Redirect.appendTo(log.toFile()));
        builder.environment().keySet().removeIf(variable -> variable.startsWith("CLEAVE_"));
        builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
        builder.environment().put("CLEAVE_HOME", wayHome.url().textWithPassword());
        try {
            process = builder.start();
            if (process.inputReader().readLine() == null) {
                return false;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        port = chosen;
        return true;
    }

    private static void drainInput() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
