package dev.cleave.move;

import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.testing.Server;
import dev.cleave.testing.Wire;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Clients delete replicated rows while the rows that referred to them move. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ReplicatedParentsTest {
    private static final int ROWS = 1_000;

    private final Rig rig = new Rig();
    private String source = "n2";
    private String target = "home";

    @BeforeAll
    void createKeyspace() {
        rig.createKeyspace("k", source);
    }

    @BeforeEach
    void fill() {
        rig.cluster.setUp(
                "CREATE TABLE parent (id int PRIMARY KEY)",
                "CALL cleave.replicate_table('parent')",
                "CREATE TABLE child (k bigint PRIMARY KEY, id int REFERENCES parent)",
                "CALL cleave.shard_table('child', 'k', 'k')",
                "INSERT INTO parent SELECT generate_series(1, %d)".formatted(ROWS),
                "INSERT INTO child SELECT id, id FROM parent");
    }

    @AfterEach
    void checkAndDrop() {
        rig.assertSettled("child");
        rig.cluster.setUp("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
        source = rig.cluster.node("home").value("SELECT node FROM cleave.partition WHERE keyspace = 'k'");
        target = source.equals("n2") ? "home" : "n2";
    }

    @AfterAll
    void close() {
        rig.close();
    }

    @Test
    void aStaleChildOnTheSourceDoesNotHoldItsParentJustAfterTheHandover() {
        CompletableFuture<Void> deleted = rig.at(PausePoint.MOVED, () -> deleteFamily(1));
        assertEndsInOneAttempt(plan());
        deleted.join();
    }

    @Test
    void steadyDeletesNeitherFailNorStartTheCopyAgain() {
        long move = plan();
        for (int id = 1; id <= ROWS && rig.column(move, "ended_at") == null; id++) {
            deleteFamily(id);
        }
        assertEndsInOneAttempt(move);
    }

    @Test
    void aSourceThatIsLeftClosedNeitherDropsNorJudgesTheChildren() {
        Server closed = rig.cluster.node(source);
        CompletableFuture<Void> tried = rig.at(PausePoint.CAUGHT_UP, () -> {
            String leg = closed.value("SELECT leg FROM cleave.transit");
            closed.run("CALL cleave.close_leg(%s)".formatted(leg));
            assertThatThrownBy(() -> rig.cluster.run("DELETE FROM parent WHERE id = 1"))
                    .hasMessageContaining("that refer to this row are leaving");
            closed.run("CALL cleave.reopen_leg(%s)".formatted(leg));
        });
        assertEndsInOneAttempt(plan());
        tried.join();
    }

    /** A deferred key looks for children long after the strays among them were dropped. */
    @Test
    void noStrayArrivesBetweenAParentsDeleteAndItsForeignKey() {
        rig.cluster.setUp("ALTER TABLE child ALTER CONSTRAINT child_id_fkey INITIALLY DEFERRED");
        try (Wire client = rig.cluster.connect()) {
            CompletableFuture<Void> begun = rig.at(PausePoint.COPYING, () -> {
                rig.cluster.setUp("DELETE FROM child WHERE k = 1");
                client.rows("BEGIN; DELETE FROM parent WHERE id = 1");
            });
            long move = plan();
            begun.join();
            rig.awaitRemark(move, "deleted a replicated row");
            client.rows("COMMIT");
            assertEndsInOneAttempt(move);
        }
    }

    /** On the target alone, a check keeps the first round that writes a changed row busy until it is cancelled. */
    @Test
    void aRoundThatAClientWaitsForIsRepeatedWithoutTheCopy() {
        Server slow = rig.cluster.node(target);
        slow.run("""
                CREATE SEQUENCE naps;
                CREATE FUNCTION nap() RETURNS boolean LANGUAGE plpgsql AS $$
                BEGIN IF nextval('naps') = 1 THEN PERFORM pg_sleep(50); END IF; RETURN true; END $$;
                ALTER TABLE child ADD CHECK (id IS NOT NULL OR nap())""");
        AtomicReference<String> leg = new AtomicReference<>();
        CompletableFuture<Void> changed = rig.at(PausePoint.CAUGHT_UP, () -> {
            leg.set(slow.value("SELECT leg FROM cleave.transit"));
            rig.cluster.setUp("UPDATE child SET id = NULL WHERE k = 1");
        });
        long move = plan();
        changed.join();
        eventually("the round naps", () -> "t".equals(slow.value("SELECT is_called FROM naps")));
        rig.cluster.setUp("DELETE FROM parent WHERE id = 1");
        assertEndsInOneAttempt(move);
        assertThat(rig.column(move, "leg")).isEqualTo(leg.get());
    }

    private void deleteFamily(int id) {
        rig.cluster.setUp("DELETE FROM child WHERE k = " + id, "DELETE FROM parent WHERE id = " + id);
    }

    private long plan() {
        return rig.plan("k", Rig.EVERYTHING, source, target);
    }

    private void assertEndsInOneAttempt(long move) {
        rig.assertEnds(move, "done");
        assertThat(rig.column(move, "reason")).isNull();
    }
}
