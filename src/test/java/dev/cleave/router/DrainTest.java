package dev.cleave.router;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.testing.TestCluster;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DrainTest {
    private final TestCluster cluster = new TestCluster(2);

    DrainTest() {
        cluster.run("CREATE TABLE t (k bigint)", "CALL cleave.shard_table('t', 'k', 'tenant')");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void eachClientLeavesAsSoonAsThatLosesNothing() {
        try (TestRouter router = cluster.newRouter(UnaryOperator.identity());
                Wire idle = router.connect();
                Wire inTransaction = router.connect();
                Wire locking = router.connect()) {
            inTransaction.rows("BEGIN; INSERT INTO t VALUES (%d)".formatted(cluster.keyOn("home")));
            locking.rows("SELECT pg_advisory_lock(1)");
            CompletableFuture<Integer> drained =
                    CompletableFuture.supplyAsync(() -> router.drain(Duration.ofMinutes(1)));

            assertThat(idle.answer()).contains("57P01");
            assertThatThrownBy(router::connect).hasMessageContaining("refused");
            inTransaction.rows("INSERT INTO t VALUES (%d)".formatted(cluster.keyOn("n2")));
            inTransaction.rows("COMMIT");
            assertThat(inTransaction.answer()).contains("57P01");
            assertThat(cluster.run("SELECT count(*), pg_try_advisory_lock(1) FROM (SELECT 1) one"))
                    .containsExactly("1|f");
            assertThat(drained).isNotDone();
            locking.rows("DISCARD ALL");

            assertThat(drained.join()).isZero();
            assertThat(cluster.run("SELECT count(*) FROM t")).containsExactly("2");
        }
    }

    @Test
    void aTransactionThatOutstaysThePatienceIsRolledBack() {
        TestRouter router = cluster.newRouter(UnaryOperator.identity());
        try (Wire late = router.connect()) {
            late.rows("BEGIN; INSERT INTO t VALUES (-1)");
            assertThat(router.drain(Duration.ofMillis(50))).isOne();
            router.close();
            cluster.assertQuiet();
            assertThat(cluster.run("SELECT FROM t WHERE k = -1")).isEmpty();
        }
    }
}
