package dev.cleave.move.reshape;

import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.TestCluster;

final class Leftovers {
    private static final String UNFINISHED = """
            SELECT (SELECT count(*) FROM cleave.reshape WHERE ended_at IS NULL OR untidy)
              + (SELECT count(*) FROM cleave.freeze) + (SELECT count(*) FROM pg_prepared_xacts)""";
    private static final String WRONG_TRIGGERS = """
            SELECT relation FROM cleave.own_trigger own FULL JOIN cleave.wanted_trigger wanted USING (relation, proname)
            WHERE wanted.tgname IS NULL OR own.intact IS NOT TRUE""";

    private Leftovers() {}

    static void assertNone(TestCluster cluster) {
        cluster.nodes().forEach((name, node) -> {
            eventually(name + " has finished", () -> "0".equals(node.value(UNFINISHED)));
            assertThat(node.rows(WRONG_TRIGGERS)).as(name).isEmpty();
        });
        assertThat(cluster.node("home").rows("TABLE cleave.changed_sequence")).isEmpty();
        assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
    }
}
