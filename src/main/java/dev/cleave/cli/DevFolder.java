package dev.cleave.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cleave.embedded.Folders;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;

/** The folder of a local cluster: its {@link DevState} and each node's data. Private to its user, and to one process. */
final class DevFolder {
    static final Path DEFAULT = Path.of(".cleave");

    private static final String STATE = "dev.properties";
    private static final String DRAFT = "dev.properties.new";
    private static final String LOCK = "dev.lock";

    private final Path path;
    private DevState state;

    private DevFolder(Path path, DevState state) {
        this.path = path;
        this.state = state;
    }

    /** Creates the folder if need be, and holds its lock until the resources close. */
    static DevFolder open(Path path, Resources resources) {
        try {
            requireOursOrEmpty(path);
            Folders.createPrivate(path);
            FileChannel lock = FileChannel.open(path.resolve(LOCK), CREATE, WRITE);
            resources.onClose(() -> IOUtils.closeQuietly(lock));
            if (!tryLock(lock)) {
                throw new SqlError(SqlState.OBJECT_IN_USE, path + " is in use by another 'cleave dev'")
                        .withHint("Stop that one, or choose another folder with --dir.");
            }
            return new DevFolder(path, exists(path) ? read(path) : DevState.initial());
        } catch (IOException e) {
            throw Folders.error("cannot use " + path, e);
        }
    }

    /** True also if that cannot be told, so that reading it says why. */
    static boolean exists(Path path) {
        return Files.isDirectory(path) && !Files.notExists(path.resolve(STATE));
    }

    /** Needs no lock, because the state is replaced whole. */
    static DevState read(Path path) {
        Path file = path.resolve(STATE);
        try {
            return DevState.parse(Files.readString(file, ISO_8859_1), file);
        } catch (IOException e) {
            throw Folders.error("cannot read " + file, e);
        }
    }

    DevState state() {
        return state;
    }

    Path dataOf(String node) {
        return path.resolve(node);
    }

    void save(DevState changed) {
        Path draft = path.resolve(DRAFT);
        try (FileChannel folder = FileChannel.open(path, READ)) {
            Files.deleteIfExists(draft);
            Files.createFile(draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
            Files.writeString(draft, changed.text(), ISO_8859_1, WRITE, SYNC);
            Files.move(draft, path.resolve(STATE), StandardCopyOption.ATOMIC_MOVE);
            folder.force(true);
        } catch (IOException e) {
            throw Folders.error("cannot write to " + path, e);
        }
        state = changed;
    }

    /** A folder that holds other things, or is of a newer format, is left exactly as it is. */
    private static void requireOursOrEmpty(Path path) throws IOException {
        if (exists(path)) {
            read(path);
        } else if (Files.isDirectory(path)) {
            try (Stream<Path> files = Files.list(path)) {
                if (files.anyMatch(file -> !Set.of(LOCK, DRAFT, "lost+found")
                        .contains(file.getFileName().toString()))) {
                    throw new SqlError(SqlState.IO_ERROR, path + " is not empty, and 'cleave dev' did not make it")
                            .withHint("Choose a new or empty folder with --dir.");
                }
            }
        }
    }

    private static boolean tryLock(FileChannel lock) throws IOException {
        try {
            return lock.tryLock() != null;
        } catch (OverlappingFileLockException heldByThisProcess) {
            return false;
        }
    }
}
