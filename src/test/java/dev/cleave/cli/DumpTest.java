package dev.cleave.cli;

import static dev.cleave.testing.TestCluster.eventually;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.admin.clone.SchemaFingerprint;
import dev.cleave.node.NodeUrl;
import dev.cleave.testing.Bank;
import dev.cleave.testing.Programs;
import dev.cleave.testing.Server;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.io.IOUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** One dump of a busy cluster of three nodes, and what becomes of it. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DumpTest {
    private static final List<String> STILL = List.of(
            "SELECT id, email, currency, kind FROM accounts ORDER BY 1",
            "SELECT * FROM events ORDER BY 1",
            "SELECT tableoid::regclass, * FROM notes ORDER BY 2",
            "SELECT * FROM heirs",
            "SELECT * FROM \"odd\n\\echo name\" ORDER BY 1",
            "SELECT greeting(), md5(lo_get(4711)), (TABLE fourth), sizes()",
            "SELECT lomacl FROM pg_largeobject_metadata",
            "SELECT rolpassword FROM pg_authid WHERE rolname = 'teller'");

    private static final List<String> DECLARED = List.of(
            "SELECT * FROM cleave.tables",
            "SELECT * FROM cleave.functions",
            "SELECT * FROM cleave.counters",
            "SELECT relacl FROM pg_class WHERE oid = 'cleave_counter.visits'::regclass",
            "SELECT table_name, name, mode, state FROM cleave.indexes",
            "SELECT to_jsonb(k) - 'nodes' - 'partitions' FROM cleave.keyspaces k",
            "SELECT bucket, lower_bound FROM cleave.partitions WHERE keyspace = 'time'");

    private static TestCluster source;
    private static TestCluster target;
    private static Run dump;

    @TempDir
    static Path folder;

    @BeforeAll
    static void dumpUnderLoad() throws IOException {
        source = new TestCluster(3);
        target = new TestCluster(2);
        target.run("CALL cleave.drop_keyspace('tenant')");
        Run setUp = run(IOUtils.toByteArray(DumpTest.class.getResource("bank.sql")), "sql", source.url());
        assertThat(setUp.code()).as(setUp.err()).isZero();
        // Account 999 does not exist, so the first message fails and holds back the second.
        source.run("""
                UPDATE accounts SET balance = balance - 30 WHERE id = %d;
                SELECT cleave.counter_add('visits', 42);
                SELECT cleave.send('tenant', 999, 'credit', '10', attempts => 1);
                SELECT cleave.send('tenant', 999, 'credit', '20')""".formatted(source.keyOn("n3")));
        eventually(
                "it has failed",
                () -> source.run("SELECT state FROM cleave.outbox").contains("failed"));
        try (Bank bank = new Bank(source.url(), 100)) {
            for (int i = Integer.getInteger("dumps", 1); i > 0; i--) {
                bank.awaitProgress();
                dump = run(new byte[0], "dump", source.url(), "-f", file().toString());
                assertThat(dump.code()).as(dump.err()).isZero();
                assertWhole(Files.readString(file()));
            }
        }
    }

    @AfterAll
    static void stop() {
        source.close();
        target.close();
    }

    @Test
    void onePostgresGetsAllButCleave() throws IOException {
        assertThat(dump.err()).contains("only in a cluster: view public.places\n", "from_cleave.messages");
        assertThat(Files.getPosixFilePermissions(file())).isEqualTo(PosixFilePermissions.fromString("rw-------"));
        Server single = source.judge();
        String text = Files.readString(file());
        Path half =
                Files.writeString(folder.resolve("half.sql"), text.substring(0, text.indexOf("COPY public.events")));
        assertThat(Programs.run("psql", "-X1", "--file=" + half, single.url().textWithPassword())
                        .code())
                .isNotZero();
        assertThat(single.value("SELECT to_regclass('accounts')")).isNull();

        Programs.Outcome restore = Programs.psql(single.url(), file());
        assertThat(restore.code()).as(restore.output()).isZero();
        assertSame(single.url(), STILL);
        assertThat(single.value("TABLE dawn")).isEqualTo("9");
        assertThat(SchemaFingerprint.of(single).keySet()).noneMatch(name -> name.matches("(?i).*\\bcleave.*"));
        assertThat(single.value("SELECT count(*) FROM pg_roles WHERE rolname ~ 'cleave'"))
                .isEqualTo("0");
        assertThat(single.rows("TABLE from_cleave.counters")).containsExactly(List.of("visits", "42"));
        assertThat(single.value("SELECT max(id) < nextval('entries_id_seq') AND sum(amount) = 0 FROM entries"))
                .isEqualTo("t");
        single.run("INSERT INTO accounts VALUES (999, 0)");
        single.run(single.value("SELECT string_agg(call, ';' ORDER BY generation, number) FROM from_cleave.messages"));
        assertThat(single.value("SELECT sum(balance) FROM accounts")).isEqualTo("100000");
    }

    @Test
    @Order(1)
    void aDamagedFileIsNamedAndChangesNothing() throws IOException {
        String text = Files.readString(file());
        byte[] packed = gzip(text.getBytes(UTF_8));
        Map<String, byte[]> damaged = Map.of(
                "it is empty",
                new byte[0],
                "first line is not one that 'cleave dump' writes",
                "SELECT 1;".getBytes(UTF_8),
                "CR alone",
                text.replace('\n', '\r').getBytes(UTF_8),
                "needs a newer version",
                text.replaceFirst("format 1", "format 2").getBytes(UTF_8),
                "cut short: it does not end",
                text.substring(0, text.indexOf("7@example")).getBytes(UTF_8),
                "does not end with a checksum and COMMIT",
                text.replaceFirst("COMMIT; .*\n$", "").getBytes(UTF_8),
                "cut short in the middle of its compressed data",
                Arrays.copyOf(packed, packed.length / 2),
                "has changed since it was written",
                text.replace("\t7@example", "\t7@elpmaxe").getBytes(UTF_8),
                "added after",
                (text + text).getBytes(UTF_8));
        for (Map.Entry<String, byte[]> each : damaged.entrySet()) {
            Path file = Files.write(folder.resolve("damaged"), each.getValue());
            assertFails(run(new byte[0], "restore", target.url(), "-f", file.toString()), each.getKey());
        }
        // A pipe cannot be checked beforehand. Of the keyspaces, one that is not spread is enough to see them undone.
        String brief = text.replaceAll("--cleave: CALL (?!cleave.create_keyspace\\('geo').*\n", "");
        String start = brief.substring(0, brief.indexOf("CREATE ROLE teller"));
        assertThat(start).contains("create_keyspace");
        assertFails(run(start.getBytes(UTF_8), "restore", target.url()), "cut short");
        byte[] wrong =
                brief.replace("CREATE ROLE teller", "CREATE ROLE pg_teller").getBytes(UTF_8);
        assertFails(run(wrong, "restore", target.url(), "--edited"), "role name \"pg_teller\" is reserved");
        assertThat(target.run("SELECT name FROM cleave.keyspaces")).isEmpty();
    }

    @Test
    @Order(2)
    void aSmallerClusterGetsAllBackEvenAsWindowsSavesIt() throws IOException {
        byte[] saved = gzip(Files.readString(file()).replace("\n", "\r\n").getBytes(UTF_16));
        Run restore = run(saved, "restore", target.url());
        assertThat(restore.code()).as(restore.err()).isZero();

        assertSame(target.url(), STILL);
        assertSame(target.url(), DECLARED);
        assertThat(target.run("TABLE dawn")).containsExactly("9");
        assertThat(target.run("SELECT name FROM cleave.keyspaces WHERE nodes = 2"))
                .contains("tenant", "time");
        assertThat(target.run("SELECT node = cleave.node_of('tenant', 1) FROM places"))
                .containsExactly("t");
        assertThat(target.run("SELECT * FROM cleave.verify()")).isEmpty();
        target.run("INSERT INTO entries (account, amount) SELECT id, 0 FROM accounts");
        assertThat(target.run("SELECT count(*) = count(DISTINCT id) AND sum(amount) = 0 FROM entries"))
                .containsExactly("t");

        String waiting = "SELECT state, payload FROM cleave.outbox ORDER BY 1";
        eventually("the others are delivered", () -> target.run(waiting).size() == 2);
        assertSame(target.url(), List.of(waiting + " LIMIT 1"));
        target.run(
                "INSERT INTO accounts VALUES (999, 0)",
                "SELECT cleave.retry_message(id) FROM cleave.outbox WHERE state = 'failed'");
        eventually("all are delivered", () -> target.run(waiting).isEmpty());
        assertThat(target.run("SELECT sum(balance) FROM accounts")).containsExactly("100000");

        assertFails(run(saved, "restore", target.url()), "the cluster is not empty");
    }

    @Test
    void aDumpThatFailsLeavesTheOldFile() throws IOException {
        Path own = Files.createDirectory(folder.resolve("failing"));
        Path old = Files.writeString(own.resolve("dump.sql"), "yesterday's");
        source.run("""
                CREATE ROLE auditor LOGIN PASSWORD 'audit' IN ROLE cleave_admin, pg_read_all_data;
                ALTER TABLE accounts ENABLE ROW LEVEL SECURITY""");
        NodeUrl url = NodeUrl.parse(source.url().textWithPassword().replaceFirst("//[^@]*", "//auditor:audit"));
        try {
            assertFails(run(new byte[0], "dump", url, "-f", old.toString()), "row-level security");
        } finally {
            source.run("ALTER TABLE accounts DISABLE ROW LEVEL SECURITY");
        }
        assertThat(own.toFile().list()).containsExactly("dump.sql");
        assertThat(old).hasContent("yesterday's");
    }

    @Test
    void aPlainReadOfHomesMessagesDoesNotPassForAll() {
        try (Wire wire = source.connect()) {
            for (String table : List.of("message", "counter_way")) {
                assertThat(wire.query("COPY cleave." + table + " TO STDOUT").answers())
                        .anyMatch(answer -> answer.startsWith("error 0A000"));
            }
        }
    }

    /** Each account is there once, and no transfer is torn: what the balances lack is in the messages. */
    private static void assertWhole(String text) {
        List<String[]> accounts = text.substring(text.indexOf("COPY public.accounts"))
                .lines()
                .skip(1)
                .takeWhile(line -> !line.equals("\\."))
                .map(line -> line.split("\t", -1))
                .toList();
        assertThat(accounts).hasSize(100).extracting(row -> row[0]).doesNotHaveDuplicates();
        long sent = text.lines()
                        .filter(line -> line.contains("SELECT public.credit("))
                        .count()
                - 2
                + 30;
        assertThat(accounts.stream().mapToLong(row -> Long.parseLong(row[1])).sum() + sent)
                .isEqualTo(100_000);
    }

    private static void assertSame(NodeUrl restored, List<String> queries) {
        try (Wire wire = Wire.connect(restored)) {
            queries.forEach(
                    query -> assertThat(wire.rows(query)).as(query).isNotEmpty().isEqualTo(source.run(query)));
        }
    }

    private static void assertFails(Run run, String cause) {
        assertThat(run.err()).contains(cause);
        assertThat(run.code()).isEqualTo(Exit.FAILED);
    }

    private static Run run(byte[] input, String command, NodeUrl url, String... options) {
        String[] arguments = Arrays.copyOf(new String[] {command}, 1 + options.length);
        System.arraycopy(options, 0, arguments, 1, options.length);
        return Run.finish(Map.of("CLEAVE_URL", url.textWithPassword()), input, arguments);
    }

    private static byte[] gzip(byte[] bytes) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(bytes);
        }
        return packed.toByteArray();
    }

    private static Path file() {
        return folder.resolve("dump.sql");
    }
}
