package dev.cleave.embedded;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.commons.io.file.PathUtils;

/** Folders that hold data and passwords. */
public final class Folders {
    private Folders() {}

    /** Creates the folder if need be, and closes it to other users. Not even root may take another user's. */
    public static void createPrivate(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            Files.createDirectories(folder);
        }
        if (!Files.getAttribute(folder, "unix:uid").equals((int) Account.userId())) {
            throw new IOException("it belongs to another user, " + Files.getOwner(folder));
        }
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx------"));
    }

    /** Deletes the folder, if there is one, with all it holds. */
    public static void delete(Path folder) {
        try {
            if (Files.exists(folder)) {
                PathUtils.deleteDirectory(folder);
            }
        } catch (IOException e) {
            throw error("cannot delete " + folder, e);
        }
    }

    /** Says the reason in words: for the common ones the JDK's message is only the file's name. */
    public static SqlError error(String failure, IOException cause) {
        String reason = String.valueOf(cause.getMessage());
        if (cause instanceof AccessDeniedException) {
            reason = "permission denied";
        } else if (cause instanceof NoSuchFileException) {
            reason = "no such file or folder";
        } else if (cause instanceof FileAlreadyExistsException) {
            reason += " exists and is not a folder";
        } else if (cause instanceof FileSystemException other && other.getReason() != null) {
            reason = other.getReason();
        }
        return new SqlError(SqlState.IO_ERROR, failure + ": " + reason);
    }
}
