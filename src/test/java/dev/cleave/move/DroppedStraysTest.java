package dev.cleave.move;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** A client's statement may drop the strays that are in its way on a target. The move must still bring every row. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DroppedStraysTest {
    private final Rig rig = new Rig();

    @AfterAll
    void close() {
        rig.close();
    }

    @Test
    void childrenComeBackThoughTheirOwnerNeverChangedThem() {
        rig.createKeyspace("children", "n2");
        rig.cluster.setUp(
                "CREATE TABLE parent (code text PRIMARY KEY)",
                "CALL cleave.replicate_table('parent')",
                "CREATE TABLE keyed (k bigint PRIMARY KEY, code varchar REFERENCES parent INITIALLY DEFERRED)",
                "CREATE TABLE heap (k bigint, code text COLLATE \"C\" REFERENCES parent INITIALLY DEFERRED)",
                "CALL cleave.shard_table('keyed', 'k', 'children')",
                "CALL cleave.shard_table('heap', 'k', 'children')",
                "INSERT INTO parent VALUES ('a'), ('b')",
                "INSERT INTO keyed SELECT i, chr(97 + i % 2) FROM generate_series(1, 12) i",
                "INSERT INTO heap SELECT k / 4, code FROM keyed");
        move(
                "children",
                "BEGIN; DELETE FROM parent WHERE code = 'a'; INSERT INTO parent VALUES ('a'); COMMIT",
                "DELETE FROM keyed WHERE code = 'b'; DELETE FROM heap WHERE code = 'b'",
                "DELETE FROM parent WHERE code = 'b'");
        rig.assertSettled("keyed", "heap");
    }

    @Test
    void aConstraintThatOnlyStraysBreakStartsTheMoveAgain() {
        rig.createKeyspace("checked", "n2");
        rig.cluster.setUp(
                "CREATE TABLE amount (k bigint PRIMARY KEY, v int)",
                "CALL cleave.shard_table('amount', 'k', 'checked')",
                "INSERT INTO amount SELECT i, i % 3 FROM generate_series(1, 12) i");
        move("checked", "UPDATE amount SET v = 1 WHERE v = 0", "ALTER TABLE amount ADD CHECK (v > 0)");
        rig.assertSettled("amount");
    }

    /** Runs the statements when the target has all rows, so that they make its strays stale. */
    private void move(String keyspace, String... statements) {
        CompletableFuture<Void> done =
                rig.at(PausePoint.ROUND_APPLIED, () -> List.of(statements).forEach(rig.cluster::setUp));
        rig.move(keyspace, Rig.EVERYTHING, "n2", "n3");
        done.join();
    }
}
