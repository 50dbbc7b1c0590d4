package dev.cleave.router;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Clients that never rest neither keep a move from ending nor get an error from it. */
@Timeout(120)
class BusyClientsTest {
    private static final TestCluster CLUSTER = Shop.start();

    @AfterAll
    static void stop() {
        CLUSTER.close();
    }

    @Test
    void aMoveOutwaitsWritersThatAlwaysOverlap() throws Exception {
        List<String> keys =
                CLUSTER.run("SELECT k FROM generate_series(1, 30) k WHERE cleave.node_of('tenant', k) = 'n2'");
        List<String> loops = new ArrayList<>();
        for (int i = 1; i <= 3; i++) {
            loops.add("BEGIN; UPDATE notes SET n = n WHERE tenant = %s; SELECT pg_sleep(0.%d); COMMIT"
                    .formatted(keys.get(i), 24 + 3 * i));
        }
        moveBeside(keys.get(0), "home", "SELECT", loops);
    }

    @Test
    void aMoveIsNotKeptOutByTruncatesThatWaitForIt() throws Exception {
        moveBeside("" + CLUSTER.keyOn("home"), "n2", "CREATE TEMP TABLE scratch ()", List.of("TRUNCATE scratch"));
    }

    @Test
    void aTransactionGoesOnAfterItsLastNodeHasLeft() {
        CLUSTER.run("CREATE TABLE kinds AS SELECT 1 AS id", "CALL cleave.replicate_table('kinds')");
        try (Wire client = CLUSTER.connect()) {
            client.rows("BEGIN; SELECT count(*) FROM notes WHERE tenant = " + CLUSTER.keyOn("n3"));
            CLUSTER.run("CALL cleave.drain_node('n3')", "CALL cleave.remove_node('n3')", "UPDATE kinds SET id = 2");
            assertThat(client.value("TABLE kinds")).isEqualTo("2");
            client.rows("COMMIT");
        }
    }

    private static void moveBeside(String key, String target, String setUp, List<String> loops) throws Exception {
        AtomicBoolean moved = new AtomicBoolean();
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<?>> clients = new ArrayList<>();
        for (String sql : loops) {
            Wire wire = CLUSTER.connect();
            wire.rows(setUp);
            clients.add(threads.submit(() -> {
                try (wire) {
                    while (!moved.get()) {
                        wire.rows(sql);
                    }
                }
            }));
        }
        try {
            CLUSTER.run("CALL cleave.move_partition('tenant', " + key + ", '" + target + "')");
        } finally {
            moved.set(true);
            threads.shutdown();
        }
        for (Future<?> client : clients) {
            client.get();
        }
        assertThat(CLUSTER.run("SELECT cleave.node_of('tenant', " + key + "), count(*) FROM notes"))
                .containsExactly(target + "|90");
    }
}
