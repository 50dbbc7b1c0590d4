package dev.cleave.drivers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.NodeUrl;
import dev.cleave.testing.TestCluster;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Programs on other languages' drivers print the same through the router as on one PostgreSQL. */
@EnabledIfEnvironmentVariable(named = "CLEAVE_DRIVERS", matches = ".+", disabledReason = ".ci/run installs the drivers")
class ProgramsTest {
    private static final String PYTHON = "/usr/bin/python3 -B ";

    private static TestCluster cluster;

    @BeforeAll
    static void start() {
        cluster = Orders.cluster();
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "psql --no-psqlrc --file with-psql.sql",
                PYTHON + "with_psycopg.py",
                PYTHON + "with_asyncpg.py",
                "node with-node.js"
            })
    void printsWhatItWouldOnOnePostgreSql(String command) throws Exception {
        cluster.setUp("TRUNCATE orders");
        assertSameOutput(command);
        assertThat(cluster.nodes().values())
                .allSatisfy(node -> assertThat(node.rows("SELECT FROM orders")).isNotEmpty());
    }

    @Test
    void djangoMigratesAndWorksBeforeAndAfterItsTablesAreSpread() throws Exception {
        assertSameOutput(PYTHON + "with_django.py migrate 0001");
        cluster.run(
                "CALL cleave.create_keyspace('branch', 'bigint')",
                "CALL cleave.replicate_table('library_genre')",
                "CALL cleave.shard_table('library_branch', 'id', 'branch')",
                "CALL cleave.shard_table('library_book', 'branch_id', 'branch')",
                "CALL cleave.rebalance()");
        assertSameOutput(PYTHON + "with_django.py work");
        assertThat(cluster.nodes().values())
                .allSatisfy(node ->
                        assertThat(node.rows("SELECT FROM library_book")).isNotEmpty());
        assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
        assertSameOutput(PYTHON + "with_django.py migrate zero");
    }

    private static void assertSameOutput(String command) throws Exception {
        List<String> expected = output(command, cluster.judge().url());
        assertThat(expected).endsWith("done");
        assertThat(output(command, cluster.url())).containsExactlyElementsOf(expected);
    }

    /** All but what psql says of Cleave's own triggers. */
    private static List<String> output(String command, NodeUrl server) throws IOException, URISyntaxException {
        ProcessBuilder program = new ProcessBuilder(("timeout 120 " + command).split(" ", -1))
                .directory(
                        Path.of(ProgramsTest.class.getResource("with-psql.sql").toURI())
                                .getParent()
                                .toFile())
                .redirectErrorStream(true);
        program.environment()
                .putAll(Map.of(
                        "PGHOST", server.hosts().get(0).getHostString(),
                        "PGPORT", String.valueOf(server.hosts().get(0).getPort()),
                        "PGUSER", server.user(),
                        "PGPASSWORD", server.password(),
                        "PGDATABASE", server.database(),
                        "LC_ALL", "C.UTF-8"));
        return new String(program.start().getInputStream().readAllBytes(), UTF_8)
                .lines()
                .filter(line -> !line.equals("Triggers firing always:") && !line.contains("EXECUTE FUNCTION cleave."))
                .toList();
    }
}
