package dev.cleave.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.NodeUrl;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/** One PostgreSQL server on a {@link DataFolder}. It can be stopped or crashed, and started again on the same port. */
public final class EmbeddedNode implements AutoCloseable {
    public static final String HOST = "127.0.0.1";

    private static final Duration START_PATIENCE = Duration.ofMinutes(10);
    private static final Duration STOP_PATIENCE = Duration.ofMinutes(1);

    private final Binaries binaries;
    private final Path folder;
    private final PidFile pidFile;
    private final int port;
    private final String password;
    private final List<String> settings;
    private @Nullable Process watchdog;

    /** Each setting is {@code name=value}. */
    public EmbeddedNode(Binaries binaries, Path folder, int port, String password, List<String> settings) {
        this.binaries = binaries;
        this.folder = folder.toAbsolutePath();
        this.pidFile = new PidFile(this.folder);
        this.port = port;
        this.password = password;
        this.settings = List.copyOf(settings);
    }

    /** A port below those that systems give to outgoing connections, one of which could take it between two runs. */
    public static int freePort() {
        return ThreadLocalRandom.current()
                .ints(1000, 15_000, 32_000)
                .filter(EmbeddedNode::isFree)
                .findFirst()
                .orElseThrow(() -> new SqlError(SqlState.IO_ERROR, "cannot find a free port on " + HOST));
    }

    public static boolean isFree(int port) {
        try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return probe.isBound();
        } catch (IOException inUse) {
            return false;
        }
    }

    public NodeUrl url() {
        return NodeUrl.of(HOST, port, DataFolder.POSTGRES, password, DataFolder.POSTGRES);
    }

    public int port() {
        return port;
    }

    /** What the server has written since it was last started. */
    public String log() {
        try {
            return new String(Files.readAllBytes(logFile()), UTF_8);
        } catch (IOException e) {
            throw Folders.error("cannot read " + logFile(), e);
        }
    }

    /** Returns once the server accepts connections. Does nothing if it is running. */
    public synchronized void start() {
        if (watchdog != null && watchdog.isAlive()) {
            return;
        }
        // The server of a JVM that was just killed may still be shutting down.
        await(STOP_PATIENCE, () -> !pidFile.namesServerOn(port));
        if (!isFree(port)) {
            throw new SqlError(SqlState.OBJECT_IN_USE, "port " + port + " is in use, and " + folder + " needs it")
                    .withHint("Stop the program that listens there.");
        }
        Process started = launch();
        watchdog = started;
        if (!await(START_PATIENCE, () -> !started.isAlive() || pidFile.saysReady(started)) || !started.isAlive()) {
            crash();
            throw new SqlError(SqlState.IO_ERROR, "PostgreSQL did not start in " + folder)
                    .with(SqlError.DETAIL, log().strip());
        }
    }

    /** Ends all sessions and shuts down cleanly. */
    public synchronized void stop() {
        signal("INT");
        crash();
    }

    /** Stops without a checkpoint, so that the next start must recover from the write-ahead log. */
    public synchronized void crash() {
        signal("QUIT");
    }

    @Override
    public void close() {
        stop();
    }

    /** Keeps the user's PGDATA, PGPORT, locale and working directory from reaching PostgreSQL's programs. */
    static ProcessBuilder isolated(List<String> command) {
        ProcessBuilder builder = new ProcessBuilder(command).directory(new File("/"));
        builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
        builder.environment().put("LC_ALL", "C");
        return builder;
    }

    private Process launch() {
        List<String> postgres = new ArrayList<>(List.of(binaries.program("postgres"), "-D", folder.toString()));
        postgres.addAll(List.of("--port=" + port, "--listen_addresses=" + HOST, "--unix_socket_directories="));
        settings.forEach(setting -> postgres.add("--" + setting));
        try {
            binaries.account().takeOver(folder);
            pidFile.deleteIfStale();
            // In a session of their own, servers are spared a terminal's Ctrl-C, and can stop after the router.
            List<String> command =
                    new ArrayList<>(Account.works(List.of("setsid", "true")) ? List.of("setsid") : List.of());
            String script = IOUtils.toString(EmbeddedNode.class.getResource("watchdog.sh"), UTF_8);
            command.addAll(List.of("sh", "-c", "eval \"$WATCHDOG\"", "cleave-watchdog"));
            command.addAll(binaries.account().command(postgres));
            ProcessBuilder builder = isolated(command)
                    .redirectErrorStream(true)
                    .redirectOutput(logFile().toFile());
            builder.environment().put("WATCHDOG", script);
            return builder.start();
        } catch (IOException e) {
            throw Folders.error("cannot start PostgreSQL in " + folder, e);
        }
    }

    private void signal(String name) {
        Process running = watchdog;
        if (running == null || !running.isAlive()) {
            return;
        }
        try {
            running.getOutputStream().write((name + "\n").getBytes(UTF_8));
            running.getOutputStream().flush();
        } catch (IOException alreadyEnding) {
            IOUtils.closeQuietly(running.getOutputStream());
        }
        await(STOP_PATIENCE, () -> !running.isAlive());
    }

    private Path logFile() {
        return folder.resolve("server.log");
    }

    private static boolean await(Duration patience, BooleanSupplier condition) {
        long deadline = System.nanoTime() + patience.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
        }
        return true;
    }
}
