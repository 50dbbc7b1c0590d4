package dev.cleave.plan;

import dev.cleave.testing.TestCluster;
import org.junit.jupiter.api.Test;

/** A database that has just been adopted has one node, and there the SQL that several nodes must refuse still works. */
class LoneNodeTest {
    @Test
    void declaringTablesRefusesNothing() {
        try (TestCluster cluster = new TestCluster(1)) {
            cluster.setUp(Scripts.statements("schema.sql").toArray(String[]::new));
            cluster.setUp(Scripts.statements("rows.sql").toArray(String[]::new));
            cluster.assertSame(
                    "BEGIN",
                    "SELECT report()",
                    "UPDATE visits SET account = account + 1",
                    "WITH gone AS (DELETE FROM tasks RETURNING *) SELECT count(*) FROM gone",
                    "SELECT run('UPDATE kinds SET rate = 0')",
                    "DO $$ BEGIN DELETE FROM visits WHERE pages = 1; CREATE TABLE made AS TABLE visits; END $$",
                    "SELECT * FROM made, kinds FOR UPDATE",
                    "CREATE MATERIALIZED VIEW totals AS TABLE by_kind",
                    "SELECT set_config('app.' || name, 'x', true) FROM flags",
                    "ROLLBACK",
                    "DECLARE held CURSOR WITH HOLD FOR SELECT id FROM sales ORDER BY id",
                    "FETCH 2 FROM held",
                    "CLOSE held");
        }
    }
}
