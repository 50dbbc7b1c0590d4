package dev.cleave.admin;

import static dev.cleave.testing.Backstage.errorOf;
import static dev.cleave.testing.TestCluster.eventually;
import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.embedded.Folders;
import dev.cleave.sql.Quote;
import dev.cleave.testing.Bank;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Recovers real servers from their archives, by the steps of docs/backup.md. */
class RestorePointTest {
    private static final String BANK = """
            CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL);
            CREATE TABLE entries (id bigserial PRIMARY KEY, account bigint, amount bigint);
            CREATE TABLE marks (point int);
            CREATE FUNCTION credit(account bigint, amount jsonb) RETURNS void LANGUAGE sql
            AS 'UPDATE accounts SET balance = balance + amount::bigint WHERE id = account';
            CALL cleave.shard_table('accounts', 'id', 'tenant');
            CALL cleave.shard_table('entries', 'account', 'tenant');
            CALL cleave.create_global_index('accounts', 'balance', mode => 'async');
            CALL cleave.replicate_table('marks')""";

    private final Map<String, Archived> nodes = new LinkedHashMap<>();

    @TempDir
    Path folder;

    @AfterEach
    void stop() {
        nodes.values().forEach(node -> node.server().close());
    }

    @Test
    void theNodesRecoverToOneMomentOfABusyCluster() throws IOException {
        for (int number = 1; number <= Integer.getInteger("nodes", 2); number++) {
            String name = number == 1 ? "home" : "n" + number;
            nodes.put(name, Archived.start(Files.createDirectory(folder.resolve(name))));
        }
        int points = Integer.getInteger("points", 1);
        List<String> files = new ArrayList<>();
        try (TestRouter router = startRouter();
                Wire wire = router.connect()) {
            setUp(wire);
            try (Bank bank = new Bank(router.url(), 60)) {
                for (int point = 1; point <= points; point++) {
                    bank.awaitProgress();
                    wire.rows("INSERT INTO marks VALUES (" + point + ")");
                    wire.rows("CALL cleave.create_restore_point('point " + point + "')");
                }
                wire.rows("DROP TABLE marks");
            }
            assertThat(errorOf(() -> wire.rows("CALL cleave.create_restore_point('point 1')")))
                    .hasMessageContaining("has been used");
            assertThat(errorOf(() -> wire.rows("CALL cleave.create_restore_point('it''s')")))
                    .hasMessageContaining("invalid name");
            files.addAll(wire.rows("SELECT node || '/wal/' || wal_file FROM cleave.restore_points"));
        }
        assertThat(files).hasSize(nodes.size() * points);
        eventually(
                "the points are archived", () -> files.stream().allMatch(file -> Files.exists(folder.resolve(file))));

        for (int point = 1; point <= points; point++) {
            for (Archived node : nodes.values()) {
                node.recover("point " + point);
            }
            audit(point);
        }
    }

    private void setUp(Wire wire) {
        nodes.forEach((name, node) -> {
            if (!name.equals("home")) {
                wire.rows("CALL cleave.add_node('%s', %s)"
                        .formatted(name, Quote.literal(node.server().url().textWithPassword())));
            }
        });
        wire.rows("CALL cleave.create_keyspace('tenant', 'bigint')");
        wire.rows("CALL cleave.rebalance()");
        wire.rows("BEGIN; " + BANK + "; COMMIT");
        wire.rows("INSERT INTO accounts SELECT n, 1000 FROM generate_series(1, 60) n");
    }

    private void audit(int point) {
        for (Archived node : nodes.values()) {
            eventually("it is a primary", () -> "f".equals(node.server().value("SELECT pg_is_in_recovery()")));
            assertThat(node.server().value("SELECT count(*) FROM pg_prepared_xacts"))
                    .isEqualTo("0");
            assertThat(node.server().value("SELECT max(point) FROM marks")).isEqualTo(String.valueOf(point));
        }
        try (TestRouter router = startRouter();
                Wire wire = router.connect()) {
            String pending = "SELECT FROM cleave.outbox UNION ALL SELECT FROM cleave.moves WHERE ended_at IS NULL";
            eventually("messages and moves have ended", () -> wire.rows(pending).isEmpty());
            assertThat(wire.value("SELECT count(*), sum(balance) FROM accounts"))
                    .isEqualTo("60|60000");
            wire.rows("INSERT INTO entries (account, amount) SELECT id, 0 FROM accounts");
            assertThat(wire.value("SELECT count(*) > 60, sum(amount) FROM entries"))
                    .isEqualTo("t|0");
            assertThat(wire.rows("SELECT * FROM cleave.verify()")).isEmpty();
        }
    }

    private TestRouter startRouter() {
        return new TestRouter(nodes.get("home").server().url(), UnaryOperator.identity());
    }

    /** A server with a base backup and an archive of its log. */
    private record Archived(Server server, Path data, Path base, Path wal) {
        static Archived start(Path backups) throws IOException {
            Path wal = Files.createDirectory(backups.resolve("wal"));
            Server server = Servers.start(
                    "archive_mode=on",
                    "archive_command=cp %%p '%1$s/part' && mv '%1$s/part' '%1$s/%%f'".formatted(wal));
            Path data = Path.of(server.value("SHOW data_directory"));
            server.stop();
            copy(data, backups.resolve("base"));
            server.start();
            return new Archived(server, data, backups.resolve("base"), wal);
        }

        void recover(String point) throws IOException {
            server.crash();
            Folders.delete(data);
            copy(base, data);
            Files.createFile(data.resolve("recovery.signal"));
            Files.writeString(data.resolve("postgresql.auto.conf"), """
                    restore_command = 'cp "%s/%%f" %%p'
                    recovery_target_name = '%s'
                    recovery_target_timeline = 'current'
                    recovery_target_action = 'promote'
                    """.formatted(wal, point));
            server.start();
        }

        private static void copy(Path from, Path to) throws IOException {
            try (Stream<Path> files = Files.walk(from)) {
                for (Path file : files.toList()) {
                    Files.copy(file, to.resolve(from.relativize(file)), COPY_ATTRIBUTES);
                }
            }
        }
    }
}
