package dev.cleave.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A data folder's {@code postmaster.pid}, in which a server tells its process and its state. */
record PidFile(Path folder) {
    private static final int STATUS_LINE = 7;

    /** A file left by a power cut says "ready" too, so it must also name the watchdog's child. */
    boolean saysReady(Process watchdog) {
        List<String> lines = lines();
        return lines.size() > STATUS_LINE
                && List.of("ready", "standby").contains(lines.get(STATUS_LINE).strip())
                && watchdog.children().anyMatch(child -> lines.get(0).equals(Long.toString(child.pid())));
    }

    boolean namesServerOn(int port) {
        return pid().flatMap(ProcessHandle::of)
                .flatMap(process -> process.info().commandLine())
                .orElse("")
                .contains("--port=" + port);
    }

    /**
     * After a container is killed and started again, the file's process id often belongs to another program, and
     * PostgreSQL would refuse to start. A real server has the data folder as its working directory.
     */
    void deleteIfStale() throws IOException {
        Optional<Path> process =
                pid().map(pid -> Path.of("/proc", pid.toString())).filter(Files::exists);
        if (process.isPresent() && !mayWorkHere(process.get())) {
            Files.deleteIfExists(file());
        }
    }

    private boolean mayWorkHere(Path process) throws IOException {
        try {
            return Files.isSameFile(process.resolve("cwd"), folder);
        } catch (NoSuchFileException ended) {
            return false;
        } catch (AccessDeniedException cannotTell) {
            return true;
        }
    }

    private Optional<Long> pid() {
        return lines().stream()
                .findFirst()
                .filter(line -> line.matches("\\d{1,9}"))
                .map(Long::valueOf);
    }

    private List<String> lines() {
        try {
            return new String(Files.readAllBytes(file()), UTF_8).lines().toList();
        } catch (NoSuchFileException notRunning) {
            return List.of();
        } catch (IOException e) {
            throw Folders.error("cannot read " + file(), e);
        }
    }

    private Path file() {
        return folder.resolve("postmaster.pid");
    }
}
