package dev.cleave.torture;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.List;

/** Keeps a process and its children stopped until it is closed, or until this JVM dies in any way. */
final class Pause implements AutoCloseable {
    private static final String HOLD = "trap '' HUP INT TERM; kill -s STOP \"$@\"; read -r end; kill -s CONT \"$@\"";

    /** In a session of its own the shell outlives a kill of this JVM's process group, as the nodes do. */
    private static final String DETACH = "exec $(command -v setsid) sh -c \"$0\" cleave-pause \"$@\"";

    private final Process shell;

    Pause(ProcessHandle process) throws IOException {
        List<String> command = new ArrayList<>(List.of("sh", "-c", DETACH, HOLD, Long.toString(process.pid())));
        process.children().forEach(child -> command.add(Long.toString(child.pid())));
        shell = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(Redirect.DISCARD)
                .start();
    }

    @Override
    public void close() throws IOException {
        shell.getOutputStream().close();
        shell.onExit().join();
    }
}
