package dev.cleave.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.NodeUrl;
import dev.cleave.testing.Server;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * One client holds rows, and another sends a statement that has to wait for them.
 *
 * @param holding what the first does in its open transaction
 */
record Contest(TestCluster cluster, String holding, String waiting) {
    /** @param ending ends the first client's transaction */
    void assertSame(String ending, String cleanUp) {
        assertThat(onCluster(ending, cleanUp)).isEqualTo(onJudge(ending, cleanUp));
    }

    /** Likewise, or else the second client is answered as if it had come after the first had ended. */
    void assertSameOrAsAfterwards(String ending, String cleanUp) {
        List<String> afterwards;
        try (Wire wire = Wire.connect(cluster.judge().url())) {
            wire.rows("BEGIN; " + holding + "; " + ending);
            afterwards = new ArrayList<>(wire.query(waiting).answers());
            afterwards.addAll(wire.rows(cleanUp));
        }
        assertThat(onCluster(ending, cleanUp)).isIn(onJudge(ending, cleanUp), afterwards);
    }

    /** What the second client is told, and then what cleaning up returns. */
    List<String> onCluster(String ending, String cleanUp) {
        return run(cluster.url(), cluster.nodes().values(), ending, cleanUp);
    }

    List<String> onJudge(String ending, String cleanUp) {
        return run(cluster.judge().url(), List.of(cluster.judge()), ending, cleanUp);
    }

    private List<String> run(NodeUrl url, Collection<Server> servers, String ending, String cleanUp) {
        try (Wire holder = Wire.connect(url);
                Wire waiter = Wire.connect(url)) {
            holder.rows("BEGIN; " + holding);
            waiter.query(waiting).send();
            TestCluster.eventually(
                    "it waits",
                    () -> servers.stream()
                            .anyMatch(server -> server.value("SELECT 1 FROM pg_locks WHERE NOT granted") != null));
            holder.rows(ending);
            List<String> answers = new ArrayList<>(waiter.answers());
            waiter.rows("ROLLBACK");
            answers.addAll(holder.rows(cleanUp));
            return answers;
        }
    }
}
