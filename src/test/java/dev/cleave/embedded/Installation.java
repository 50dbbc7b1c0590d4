package dev.cleave.embedded;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cleave.testing.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Servers of the PostgreSQL that is on the PATH, whose pg_dump refuses any that are newer. Without one a test is skipped. */
public final class Installation {
    private static final String PASSWORD = DataFolder.newPassword();

    private final Path programs =
            Path.of(Programs.run("pg_config", "--bindir").output().strip());

    public Installation() {
        assumeTrue(Files.exists(programs.resolve("initdb")), "PostgreSQL's server is not installed");
    }

    public String program(String name) {
        return programs.resolve(name).toString();
    }

    public EmbeddedNode start(Path folder) throws IOException {
        Binaries binaries = new Binaries(programs.getParent(), Account.detect());
        Path password = Files.writeString(folder.resolveSibling("password"), PASSWORD);
        Programs.Outcome initdb = Programs.run(binaries.account()
                .command(List.of(
                        program("initdb"),
                        "--pgdata=" + folder,
                        "--pwfile=" + password,
                        "--username=" + DataFolder.POSTGRES,
                        "--auth=scram-sha-256",
                        "--encoding=UTF8",
                        "--locale=C",
                        "--no-sync"))
                .toArray(String[]::new));
        assertThat(initdb.code()).as(initdb.output()).isZero();
        List<String> settings = List.of("fsync=off", "max_prepared_transactions=20", "shared_buffers=16MB");
        EmbeddedNode node = new EmbeddedNode(binaries, folder, EmbeddedNode.freePort(), PASSWORD, settings);
        node.start();
        return node;
    }
}
