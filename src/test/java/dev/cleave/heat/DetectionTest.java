package dev.cleave.heat;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.TestCluster;
import org.junit.jupiter.api.Test;

class DetectionTest {
    @Test
    void anIdleClusterHasNoLoad() {
        try (TestCluster cluster = new TestCluster(2)) {
            assertThat(cluster.run("SELECT sum(load) FROM cleave.nodes")).containsExactly("0.00");
            assertThat(cluster.run("SELECT sum(reads_per_second) FROM cleave.partitions"))
                    .containsExactly("0.0");
            assertThat(cluster.run("SELECT * FROM cleave.hot_keys")).isEmpty();
        }
    }
}
