package dev.cleave.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.sql.Quote;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestCluster;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class RebalanceCommandTest {
    private final TestCluster cluster = new TestCluster(1);
    private final Server spare = Servers.start();
    private final String url = "--url=" + cluster.url().textWithPassword();

    @BeforeEach
    void fill() {
        cluster.run(
                "CREATE TABLE t (id bigint PRIMARY KEY, filler text)",
                "INSERT INTO t SELECT i, repeat('x', 100) FROM generate_series(1, 20000) i",
                "CALL cleave.shard_table('t', 'id', 'tenant')");
    }

    @AfterEach
    void stop() {
        cluster.close();
        spare.close();
    }

    @Test
    void showsThePlanAndThenFollowsIt() {
        assertThat(Run.finish("rebalance", url).out()).startsWith("Nothing to move: there is one node");
        addSpare();

        Run dryRun = Run.finish("rebalance", url, "--dry-run");
        assertThat(dryRun.out())
                .as(dryRun.err())
                .containsPattern("tenant +\\| home \\| n2 \\| +(49|50)\\.\\d% \\| +[\\d.]+ MB");
        assertThat(cluster.run("TABLE cleave.moves")).isEmpty();

        Run run = Run.finish("rebalance", url, "--max-rate=unlimited", "--parallel=1");
        assertThat(run.code()).as(run.toString()).isEqualTo(Exit.OK);
        assertThat(run.err()).contains("tenant: home -> n2 100%").doesNotContain("\033");
        assertThat(run.await("Moved ([\\d,]+) rows").replace(",", "")).isEqualTo(spare.value("SELECT count(*) FROM t"));
        assertThat(Run.finish("rebalance", url).out()).isEqualTo("Nothing to move: the nodes are in balance.\n");

        long hot = cluster.keyOn("home");
        cluster.run(Collections.nCopies(20, "SELECT * FROM t WHERE id = " + hot).toArray(String[]::new));
        cluster.run("CALL cleave.alter_node('home', weight => 0)");
        Run byLoad = Run.finish("rebalance", url, "--by=load");
        assertThat(byLoad.code()).as(byLoad.toString()).isEqualTo(Exit.OK);
        assertThat(cluster.run("SELECT cleave.node_of('tenant', " + hot + ")")).containsExactly("n2");
    }

    @Test
    void anInterruptLeavesTheMovesRunningAndACancelledMoveFailsTheCommand() {
        addSpare();
        Run first = Run.start("rebalance", url, "--max-rate=10kB");
        first.await("(copying)");
        first.close();
        assertThat(first.code()).isEqualTo(Exit.INTERRUPTED);
        assertThat(first.err()).contains("go on without this command");
        assertThat(Run.finish("status", url).out())
                .containsPattern("(?s)Moves under way:.* tenant +\\| home \\| n2 \\| copying");

        Run second = Run.start("rebalance", url);
        second.await("(copying)");
        List<String> ids = cluster.run("SELECT id FROM cleave.moves");
        ids.forEach(id -> cluster.run("CALL cleave.cancel_move(" + id + ")"));
        assertThat(second.code()).isEqualTo(Exit.FAILED);
        assertThat(second.out()).contains("Already under way", "Moved 0 rows");
        assertThat(second.err()).contains("move " + ids.get(0) + " (tenant: home -> n2) was cancelled");
    }

    @Test
    void aFailedMoveGivesItsReason() {
        addSpare();
        spare.run("ALTER TABLE t ADD CONSTRAINT no_room CHECK (id < 0)");
        Run run = Run.finish("rebalance", url);
        assertThat(run.err()).containsPattern("cleave: move \\d+ .* failed: .*no_room");
        assertThat(run.code()).isEqualTo(Exit.FAILED);
        assertThat(cluster.run("SELECT count(*) FROM t")).containsExactly("20000");
    }

    @Test
    void theWrongServerOrRoleIsNamed() {
        cluster.run("CREATE ROLE app LOGIN PASSWORD 'a'");
        for (String command : List.of("status", "rebalance")) {
            for (Server server : List.of(spare, cluster.node("home"))) {
                assertThat(Run.finish(command, "--url", server.url().textWithPassword())
                                .err())
                        .contains("is not a Cleave router");
            }
            Run run = Run.finish(
                    command, "--url", cluster.url().withLogin("app", "a").textWithPassword());
            assertThat(run.err()).contains("GRANT cleave_admin TO");
            assertThat(run.code()).isEqualTo(Exit.FAILED);
        }
    }

    private void addSpare() {
        cluster.run("CALL cleave.add_node('n2', " + Quote.literal(spare.url().textWithPassword()) + ")");
    }
}
