package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.testing.Backstage.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.catalog.Catalog;
import dev.cleave.error.SqlError;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import dev.cleave.sql.Quote;
import dev.cleave.testing.Backstage;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import org.junit.jupiter.api.Test;

class JoiningTest {
    @Test
    void aNodeThatIsUnfitIsRefusedWithTheReason() {
        try (Backstage cluster = new Backstage(2);
                Server spare = Servers.start()) {
            cluster.node(HOME).run("CREATE DATABASE beside");
            spare.run("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE_PROVIDER libc LOCALE 'C'");
            spare.run("CREATE TABLE used (id int)");

            assertThat(refusal(cluster, cluster.node(HOME).url())).contains("already node \"home\" of this cluster");
            assertThat(refusal(cluster, cluster.node("n2").url())).contains("already node \"n2\"");
            assertThat(refusal(cluster, cluster.node(HOME).url().withDatabase("beside")))
                    .contains("its server already has node \"home\"");
            assertThat(refusal(cluster, spare.url().withDatabase("latin"))).contains("LATIN1", "where home's has");
            assertThat(refusal(cluster, spare.url())).contains("not empty");
            assertThat(refusal(cluster, spare.url().withLogin("postgres", "hunter2")))
                    .contains("password authentication failed")
                    .doesNotContain("hunter2");
            assertThat(errorOf(() -> Catalog.open(cluster.node("n2").url())).getMessage())
                    .contains("is node \"n2\"", "not its home");
            assertThat(cluster.catalog().refresh().nodes()).containsExactly(HOME, "n2");
        }
    }

    @Test
    void aFailedAttemptCanBeRepeatedAndTheUrlsUserKeepsItsPassword() {
        try (Backstage cluster = new Backstage(1);
                Server spare = Servers.start()) {
            cluster.ddl("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int REFERENCES a)");
            cluster.write("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)");
            cluster.call("CALL cleave.replicate_table('b')");
            spare.run("ALTER ROLE postgres PASSWORD 'its own'");
            NodeUrl url = spare.url().withLogin("postgres", "its own");
            assertThat(refusal(cluster, url)).contains("b_id_fkey");

            cluster.call("CALL cleave.replicate_table('a')");
            try (AdminConnection node = AdminConnection.open(url)) {
                node.run("BEGIN; CREATE TABLE a (); PREPARE TRANSACTION " + joinName(cluster));
                add(cluster, url);
                assertThat(node.value("SELECT count(*) FROM a, b")).isEqualTo("1");
                assertThat(node.value("SELECT count(*) FROM pg_prepared_xacts")).isEqualTo("0");
            }
            assertThat(cluster.query("SELECT * FROM cleave.verify()")).isEmpty();
        }
    }

    @Test
    void aNodeThatHomeListsIsCommittedByTheJanitor() {
        try (Backstage cluster = new Backstage(2)) {
            cluster.node("n2").run("BEGIN; CREATE TABLE arrived (); PREPARE TRANSACTION " + joinName(cluster));
            new Joining(cluster.catalog()).finishInterrupted();
            assertThat(cluster.node("n2").value("SELECT count(*) FROM arrived")).isEqualTo("0");
        }
    }

    private static String joinName(Backstage cluster) {
        return "'cleave-join-" + cluster.catalog().current().id() + "'";
    }

    private static void add(Backstage cluster, NodeUrl url) {
        cluster.call("CALL cleave.add_node('new', " + Quote.literal(url.textWithPassword()) + ")");
    }

    private static String refusal(Backstage cluster, NodeUrl url) {
        SqlError error = errorOf(() -> add(cluster, url));
        assertThat(error.fields().toString()).doesNotContain(Servers.PASSWORD);
        return error.fields().toString();
    }
}
