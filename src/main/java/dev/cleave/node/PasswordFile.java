package dev.cleave.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** libpq's password file: lines of {@code host:port:database:user:password}, in which {@code *} matches anything. */
final class PasswordFile {
    private static final long LARGEST_FILE = 1 << 20;
    private static final int PASSWORD = 4;

    private PasswordFile() {}

    /**
     * The password for the first host that has one.
     *
     * @param required the URL names this file, so being unable to use it is an error
     */
    static @Nullable String find(
            String file, boolean required, List<InetSocketAddress> hosts, String database, String user) {
        List<List<String>> entries;
        try {
            entries = read(Path.of(file));
        } catch (IOException | InvalidPathException e) {
            if (!required) {
                return null;
            }
            throw new SqlError(SqlState.IO_ERROR, "cleave: cannot use the password file " + file)
                    .withHint("It must be a readable plain file of at most 1 MB, with mode 0600 or stricter.");
        }
        for (InetSocketAddress host : hosts) {
            List<String> wanted = List.of(host.getHostString(), Integer.toString(host.getPort()), database, user);
            for (List<String> entry : entries) {
                if (matches(entry, wanted)) {
                    return unescape(entry.get(PASSWORD));
                }
            }
        }
        return null;
    }

    private static List<List<String>> read(Path file) throws IOException {
        if (!Files.isRegularFile(file)
                || Files.size(file) > LARGEST_FILE
                || !PosixFilePermissions.toString(Files.getPosixFilePermissions(file))
                        .endsWith("------")) {
            throw new IOException("not a small private file: " + file);
        }
        return new String(Files.readAllBytes(file), UTF_8)
                .lines()
                .filter(line -> !line.startsWith("#"))
                .map(PasswordFile::fields)
                .filter(fields -> fields.size() > PASSWORD)
                .toList();
    }

    /** The fields keep their backslashes, because an escaped star is no wildcard. */
    private static List<String> fields(String line) {
        List<String> fields = new ArrayList<>();
        int start = 0;
        for (int at = 0; at < line.length(); at += line.charAt(at) == '\\' ? 2 : 1) {
            if (line.charAt(at) == ':') {
                fields.add(line.substring(start, at));
                start = at + 1;
            }
        }
        fields.add(line.substring(start));
        return fields;
    }

    private static boolean matches(List<String> entry, List<String> wanted) {
        for (int i = 0; i < wanted.size(); i++) {
            if (!entry.get(i).equals("*") && !unescape(entry.get(i)).equals(wanted.get(i))) {
                return false;
            }
        }
        return true;
    }

    private static String unescape(String field) {
        return field.replaceAll("\\\\(.)", "$1");
    }
}
