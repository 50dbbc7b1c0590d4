package dev.cleave.embedded;

import com.sun.security.auth.module.UnixSystem;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Who PostgreSQL's programs run as. They refuse to run as root, which is all that many containers have. */
enum Account {
    /** The user who runs Cleave. */
    SELF(),
    /** Root under another name, in a user namespace. Files stay root's. */
    NAMESPACE("unshare", "-U"),
    /** Where namespaces are not allowed: nobody, with leave to pass through root's folders. */
    NOBODY(
            "setpriv",
            "--reuid=65534",
            "--regid=65534",
            "--clear-groups",
            "--securebits=+no_setuid_fixup",
            "--inh-caps=+dac_override",
            "--ambient-caps=+dac_override");

    private static final int NOBODY_ID = 65_534;

    private final String prefix;

    Account(String... prefix) {
        this.prefix = String.join(" ", prefix);
    }

    static Account detect() {
        if (userId() != 0) {
            return SELF;
        }
        return Stream.of(NAMESPACE, NOBODY)
                .filter(account -> works(account.command(List.of("true"))))
                .findFirst()
                .orElseThrow(() -> new SqlError(
                                SqlState.INSUFFICIENT_PRIVILEGE,
                                "PostgreSQL does not run as root, and neither unshare nor setpriv works here")
                        .withHint("Run this as an ordinary user."));
    }

    static long userId() {
        // UnixSystem answers 0 for a user who has no name, as is common in containers.
        try {
            return Integer.toUnsignedLong((Integer) Files.getAttribute(Path.of("/proc/self"), "unix:uid"));
        } catch (IOException notLinux) {
            return new UnixSystem().getUid();
        }
    }

    static boolean works(List<String> command) {
        try {
            ProcessBuilder quiet =
                    new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(Redirect.DISCARD);
            return quiet.start().onExit().join().exitValue() == 0;
        } catch (IOException notInstalled) {
            return false;
        }
    }

    List<String> command(List<String> program) {
        List<String> command = new ArrayList<>(this == SELF ? List.of() : List.of(prefix.split(" ", -1)));
        command.addAll(program);
        return command;
    }

    /** PostgreSQL insists on owning its data, which root may last have used in the other way. */
    void takeOver(Path data) throws IOException {
        Integer owner = this == NOBODY ? NOBODY_ID : 0;
        Object current = Files.getAttribute(data, "unix:uid");
        if (this == SELF || current.equals(owner)) {
            return;
        }
        if (!current.equals(0) && !current.equals(NOBODY_ID)) {
            throw new SqlError(SqlState.INSUFFICIENT_PRIVILEGE, data + " belongs to another user")
                    .withHint("Run this as " + Files.getOwner(data) + ".");
        }
        try (Stream<Path> files = Files.walk(data)) {
            for (Path file : files.toList()) {
                Files.setAttribute(file, "unix:uid", owner, LinkOption.NOFOLLOW_LINKS);
            }
        }
    }
}
