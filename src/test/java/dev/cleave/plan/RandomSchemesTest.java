package dev.cleave.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlState;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@link RandomSql} under the schemes other than a plain hash. {@code -Dseeds=N} tries more statements. */
class RandomSchemesTest {
    private static final int SEEDS = Integer.getInteger("seeds", 10);

    private record Layout(String name, String keyspace, String key) {}

    private static final List<Layout> LAYOUTS = List.of(
            new Layout("ranged", "'int', 'range', bounds => '{3,6}'", "account"),
            new Layout("salted", "'int, int', 'range', salt => 3", "account, kind"),
            new Layout("ringed", "'int, int', 'ring', vnodes => 4", "account, kind"),
            new Layout(
                    "listed",
                    "'text, int', 'list', groups => '{\"eu\":[\"DE\"],\"us\":[\"US\"]}', inside => 'range', bounds => '{5}'",
                    "region, account"));

    @Test
    void statementsGetTheJudgesAnswersWithAndWithoutStrays() {
        try (TestCluster cluster = new TestCluster(3)) {
            cluster.run(
                    "CALL cleave.alter_node('home', zone => 'us')",
                    "CALL cleave.alter_node('n2', zone => 'eu')",
                    "CALL cleave.alter_node('n3', zone => 'eu')");
            LAYOUTS.forEach(layout -> declare(layout, cluster));
            cluster.run("CALL cleave.rebalance()");
            LAYOUTS.forEach(layout -> compare(layout, cluster));
            PlantedStrays.plant(cluster);
            LAYOUTS.forEach(layout -> compare(layout, cluster));
        }
    }

    private static void declare(Layout layout, TestCluster cluster) {
        String shard = "CALL cleave.shard_table('%1$s.%2$s', '%3$s', '%1$s')";
        cluster.setUp(
                Scripts.text("random-tables.sql").replace("$s", layout.name()),
                "CALL cleave.create_keyspace('%s', %s)".formatted(layout.name(), layout.keyspace()),
                "CALL cleave.replicate_table('%s.kinds')".formatted(layout.name()),
                shard.formatted(layout.name(), "sales", layout.key()),
                shard.formatted(layout.name(), "visits", layout.key()),
                shard.formatted(layout.name(), "accounts", layout.key().replace("account", "id")));
    }

    private static void compare(Layout layout, TestCluster cluster) {
        String path = "SET search_path = " + layout.name();
        int first = LAYOUTS.indexOf(layout) * SEEDS;
        List<String> reads = IntStream.range(first, first + SEEDS)
                .mapToObj(seed -> new RandomSql(seed).read())
                .toList();
        // Two errors would be the same answer, so the judge must first accept them all.
        cluster.judge().run(path + ";" + String.join(";", reads));
        reads.forEach(read -> cluster.assertSame(path, read));
        try (Wire wire = cluster.connect()) {
            wire.rows(path);
            List<String> writes = IntStream.range(first, first + SEEDS)
                    .mapToObj(seed -> new RandomSql(seed).write())
                    .filter(write -> !wire.query("BEGIN")
                            .query(write)
                            .query("ROLLBACK")
                            .answers()
                            .contains("error " + SqlState.FEATURE_NOT_SUPPORTED))
                    .toList();
            assertThat(writes).isNotEmpty();
            cluster.assertSame(writes.stream()
                    .flatMap(write -> Stream.of(path, "BEGIN", write, "TABLE visits", "ROLLBACK"))
                    .toArray(String[]::new));
        }
    }
}
