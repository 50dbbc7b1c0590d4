package dev.cleave.capture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Whatever happens to a table's rows, each has exactly one entry. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class IndexUpkeepTest {
    private static final int SAMPLES = Integer.getInteger("samples", 60);

    private final TestCluster cluster = new TestCluster(2);

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void randomWritesGetTheJudgesAnswers() {
        cluster.setUp("CREATE TABLE drawn (k bigint, v int UNIQUE)", "CALL cleave.shard_table('drawn', 'k', 'tenant')");
        Random random = new Random(1);
        String[] script = IntStream.range(0, SAMPLES)
                .mapToObj(step -> switch (random.nextInt(12)) {
                    case 0 -> "ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ";
                    case 1 -> "SAVEPOINT s";
                    case 2 -> "ROLLBACK TO s";
                    case 3, 4 -> "COMMIT";
                    default -> write("drawn", random);
                })
                .toArray(String[]::new);
        cluster.assertSameMessages(wire -> {
            List.of(script).forEach(wire::query);
            wire.query("COMMIT").query("SELECT * FROM drawn ORDER BY v");
        });
        assertIndexed("drawn");
    }

    @Test
    void writersRaceWhileEntriesMove() {
        cluster.run("CREATE TABLE raced (k bigint, v int UNIQUE)", "CALL cleave.shard_table('raced', 'k', 'tenant')");
        AtomicBoolean moving = new AtomicBoolean(true);
        List<CompletableFuture<Set<String>>> writers = IntStream.range(0, 3)
                .mapToObj(seed -> CompletableFuture.supplyAsync(
                        () -> errorsOfWriter(new Random(seed), moving), work -> new Thread(work).start()))
                .toList();
        try {
            cluster.run("CALL cleave.move_partition('cleave:index', 1, 'home')");
            cluster.run("CALL cleave.move_partition('cleave:index', 1, 'n2')");
        } finally {
            moving.set(false);
        }
        writers.forEach(writer -> assertThat(writer.join()).isSubsetOf("error 23505", "error 40001", "error 40P01"));
        assertIndexed("raced");
    }

    @Test
    void copyCounts() {
        cluster.run("CREATE TABLE loaded (k bigint, v int UNIQUE)", "CALL cleave.shard_table('loaded', 'k', 'tenant')");
        String rows = "%d\t1\n%d\t%%d\n".formatted(cluster.keyOn("home"), cluster.keyOn("n2"));
        assertThat(copy(rows.formatted(1))).contains("error 23505");
        assertThat(copy(rows.formatted(2))).contains("COPY 2");
        assertIndexed("loaded");
    }

    @Test
    void droppedPartitionsTakeTheirEntriesAlong() {
        cluster.run(
                "CALL cleave.create_keyspace('days', 'bigint', 'range', bounds => '{10}')",
                "CALL cleave.move_partition('days', 10, 'n2')",
                "CREATE TABLE aged (k bigint, v int UNIQUE)",
                "CALL cleave.shard_table('aged', 'k', 'days')",
                "INSERT INTO aged SELECT n, n FROM generate_series(1, 19) n",
                "CALL cleave.drop_partitions_before('days', 10)",
                "INSERT INTO aged VALUES (20, 1)");
        assertIndexed("aged");
    }

    private static String write(String table, Random random) {
        int key = random.nextInt(8);
        int value = random.nextInt(10);
        int other = random.nextInt(10);
        return switch (random.nextInt(6)) {
            case 0 -> "DELETE FROM %s WHERE v = %d".formatted(table, value);
            case 1 -> "UPDATE %s SET v = %d WHERE v = %d".formatted(table, value, other);
            case 2 -> "UPDATE %s SET k = %d WHERE v = %d".formatted(table, key, value);
            case 3 -> "INSERT INTO %s VALUES (%d, %d), (%d, %d)".formatted(table, key, value, key + 1, other);
            default -> "INSERT INTO %s VALUES (%d, %d)".formatted(table, key, value);
        };
    }

    private Set<String> errorsOfWriter(Random random, AtomicBoolean moving) {
        Set<String> errors = new HashSet<>();
        try (Wire wire = cluster.connect()) {
            for (int step = 0; step < SAMPLES || moving.get(); step++) {
                wire.query(write("raced", random)).answers().stream()
                        .filter(answer -> answer.startsWith("error"))
                        .forEach(errors::add);
            }
        }
        return errors;
    }

    private List<String> copy(String rows) {
        try (Wire wire = cluster.connect()) {
            return wire.query("COPY loaded FROM STDIN")
                    .message('d', rows.getBytes(StandardCharsets.UTF_8))
                    .message('c', new byte[0])
                    .answers();
        }
    }

    private void assertIndexed(String table) {
        String entries = cluster.node("home")
                .value("SELECT cleave.entry_table(id) FROM cleave.global_index WHERE relation = '%s'::regclass"
                        .formatted(table));
        assertThat(cluster.run("SELECT k1, v1 FROM " + entries))
                .isNotEmpty()
                .containsExactlyInAnyOrderElementsOf(cluster.run("SELECT k, v FROM " + table));
    }
}
