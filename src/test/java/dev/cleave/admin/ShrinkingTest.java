package dev.cleave.admin;

import static dev.cleave.sql.Quote.literal;
import static dev.cleave.testing.Backstage.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.NodeUrl;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestCluster;
import org.junit.jupiter.api.Test;

class ShrinkingTest {
    private static final String[] TABLES = {
        "CREATE TABLE kinds (id int PRIMARY KEY)",
        "CREATE TABLE items (tenant bigint, id serial, kind int REFERENCES kinds)",
        "CALL cleave.replicate_table('kinds')",
        "CALL cleave.shard_table('items', 'tenant', 'tenant')",
        "INSERT INTO kinds VALUES (1)",
        "INSERT INTO items (tenant, kind) SELECT i, 1 FROM generate_series(1, 300) i"
    };
    private static final String SUMS =
            "SELECT count(DISTINCT id), sum(tenant) FROM items JOIN kinds k (kind) USING (kind)";

    @Test
    void aDrainedNodeLeavesAndItsNameServesAnother() {
        try (Server other = Servers.start();
                TestCluster cluster = new TestCluster(2)) {
            cluster.setUp(TABLES);
            Server leaving = cluster.node("n2");
            cluster.run("CALL cleave.drain_node('n2')");
            assertThat(errorOf(() -> cluster.run("CALL cleave.drain_node('home')"))
                            .getMessage())
                    .contains("no node would have a weight");

            leaving.run("BEGIN; CREATE TABLE doubt (); PREPARE TRANSACTION 'doubt'");
            assertThat(errorOf(() -> cluster.run("CALL cleave.remove_node('n2')"))
                            .toString())
                    .contains("55006", "has a prepared transaction");
            leaving.run("ROLLBACK PREPARED 'doubt'");
            cluster.run("CALL cleave.remove_node('n2')");
            assertThat(leaving.value("SELECT count(*) FROM items")).isEqualTo("0");
            cluster.node("home").run("INSERT INTO kinds VALUES (2)");

            cluster.run(
                    "CALL cleave.add_node('n2', " + literal(other.url().textWithPassword()) + ")",
                    "INSERT INTO kinds VALUES (3)",
                    "CALL cleave.drain_node('home')");
            cluster.setUp("INSERT INTO items (tenant, kind) SELECT i, 1 FROM generate_series(1, 30) i");
            assertThat(other.value("SELECT count(*) FROM items")).isEqualTo("330");
            assertThat(leaving.value("SELECT count(*) FROM kinds")).isEqualTo("1");
            cluster.assertSame(SUMS);
            assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
        }
    }

    @Test
    void aNodeThatIsDownLeavesUnlessAnotherNeedsItsDecision() {
        try (TestCluster cluster = new TestCluster(3)) {
            cluster.setUp(TABLES);
            cluster.run("CALL cleave.drain_node('n3')");
            cluster.node("n3").crash();
            String name =
                    "'0@cleave:%s:7:ab:n3'".formatted(cluster.node("home").value("SELECT id FROM cleave.cluster"));
            cluster.node("n2").run("BEGIN; CREATE TABLE doubt (); PREPARE TRANSACTION " + name);
            assertThat(errorOf(() -> cluster.run("CALL cleave.remove_node('n3')"))
                            .toString())
                    .contains("55006", "holds the outcome");
            cluster.node("n2").run("ROLLBACK PREPARED " + name);

            cluster.run("CALL cleave.remove_node('n3')");
            cluster.setUp("INSERT INTO kinds VALUES (2)", "ALTER TABLE items ADD note text");
            cluster.assertSame(SUMS);
            TestCluster.eventually(
                    "its moves end",
                    () -> cluster.run("SELECT FROM cleave.moves WHERE ended_at IS NULL")
                            .isEmpty());
            cluster.node("n3").start();
        }
    }

    @Test
    void aNewUrlMustLeadToTheSameNodeAndMayReplaceOneThatNoLongerWorks() {
        try (TestCluster cluster = new TestCluster(2)) {
            cluster.setUp(TABLES);
            cluster.run("CREATE ROLE keeper SUPERUSER LOGIN PASSWORD 'first'");
            NodeUrl url = cluster.node("n2").url();
            assertThat(errorOf(() -> relocate(cluster, cluster.node("home").url()))
                            .getMessage())
                    .contains("it is node \"home\"");
            assertThat(errorOf(() -> relocate(cluster, cluster.judge().url())).getMessage())
                    .contains("no node of this cluster");

            relocate(cluster, url.withLogin("keeper", "first"));
            cluster.node("n2").run("ALTER ROLE keeper PASSWORD 'second'");
            relocate(cluster, url.withLogin("keeper", "second"));
            cluster.run("CALL cleave.alter_node('n2', weight => 2.5, zone => 'eu')", "CALL cleave.rebalance()");
            assertThat(cluster.run("SELECT url, weight, zone FROM cleave.nodes WHERE name = 'n2'"))
                    .containsExactly(url.withLogin("keeper", null) + "|2.5|eu");
            cluster.assertSame(SUMS);
        }
    }

    private static void relocate(TestCluster cluster, NodeUrl url) {
        cluster.run("CALL cleave.alter_node('n2', url => " + literal(url.textWithPassword()) + ")");
    }
}
