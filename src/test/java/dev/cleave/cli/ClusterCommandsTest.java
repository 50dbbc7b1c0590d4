package dev.cleave.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.embedded.EmbeddedNode;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The commands that run a router, on real servers. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ClusterCommandsTest {
    private static final String URL = "(postgresql://\\S+)\n";

    @Test
    void devKeepsItsDataAndUrlAndCanGrow(@TempDir Path scratch) throws IOException {
        Path folder = scratch.resolve("my cluster");
        String dir = "--dir=" + folder;
        String url;
        try (Run dev = Run.start("dev", dir, "--nodes=2", "--listen=" + EmbeddedNode.freePort(), "--http=0")) {
            url = dev.await(URL);
            Run setUp = Run.finish("sql", dir, "-c", """
                    CREATE TABLE t (id bigint PRIMARY KEY);
                    CALL cleave.shard_table('t', 'id');
                    CALL cleave.rebalance();
                    INSERT INTO t VALUES (42), (-1), (9223372036854775807)""");
            assertThat(setUp.out()).as(setUp.err()).endsWith("INSERT 0 3\n");
            assertThat(Run.finish("dev", dir).err()).contains("is in use by another");
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder)))
                    .isEqualTo("rwx------");
        }
        assertThat(DevFolder.read(folder).ports()).hasSize(2).allMatch(EmbeddedNode::isFree);
        Run stopped = Run.finish("status", dir);
        assertThat(stopped.code()).isEqualTo(Exit.NO_CONNECTION);
        assertThat(stopped.err()).contains("Start it with 'cleave dev'");
        assertThat(Run.finish("dev", dir, "--nodes=1").err()).contains("holds the data of 2 nodes");

        try (Run dev = Run.start("dev", dir, "--nodes=3", "--http=0")) {
            assertThat(dev.await(URL)).isEqualTo(url);
            Run status = Run.finish("status", "--url", url);
            assertThat(status.out())
                    .as(status.err())
                    .containsPattern("home \\| +n2 \\| +n3\n.*\n t +\\| sharded .* id +\\| +1 \\| +2 \\| +0\n")
                    .doesNotContain(DevFolder.read(folder).password());
        }

        Files.move(folder.resolve("n2"), scratch.resolve("elsewhere"));
        assertThat(Run.finish("dev", dir, "--http=0").err()).contains("n2 is missing");
    }

    @Test
    void serveTellsItsHealthTruthfully() throws Exception {
        try (Server home = Servers.start()) {
            Run serve = Run.start("serve", "--home", home.url().textWithPassword(), "--listen=0", "--http=0");
            try (serve) {
                URI health = URI.create(serve.await("(http://\\S+)\n"));
                assertThat(get(health).body())
                        .isEqualTo("{\"healthy\":true,\"router\":\"UP\",\"nodes\":{\"home\":\"UP\"}}");
                assertThat(get(health.resolve("/other")).statusCode()).isEqualTo(404);
                home.crash();
                assertThat(awaitStatus(health, 503)).contains("\"router\":\"UP\"", "\"home\":\"DOWN\"");
                home.start();
                assertThat(awaitStatus(health, 200)).contains("\"home\":\"UP\"");
            }
            assertThat(serve.code()).isEqualTo(Exit.OK);
        }
    }

    @Test
    void theDemoPassesItsOwnChecks() {
        try (Run demo = Run.start("demo", "--keep")) {
            Run count = Run.finish(
                    "sql", "--url", demo.await("--url " + URL), "-c", "SELECT count(*) > 100000 AS many FROM items");
            assertThat(demo.out()).contains("Longest pause:", "Longest client stall:", "checks passed");
            assertThat(Integer.parseInt(demo.await("COPY stored ([\\d,]+) rows").replace(",", "")))
                    .isGreaterThan(200_000);
            Run status = Run.finish("status", "--url", demo.await("--url " + URL));
            assertThat(status.out())
                    .as(status.err())
                    .containsPattern(" time +\\| timestamp.* \\| range +\\| +3 \\| +3 \\|");
            assertThat(count.out()).as(count.err()).contains(" t\n");
        }
    }

    private static String awaitStatus(URI page, int status) throws Exception {
        HttpResponse<String> response = get(page);
        while (response.statusCode() != status) {
            Thread.sleep(100);
            response = get(page);
        }
        return response.body();
    }

    private static HttpResponse<String> get(URI page) throws Exception {
        return HttpClient.newHttpClient()
                .send(HttpRequest.newBuilder(page).build(), HttpResponse.BodyHandlers.ofString(UTF_8));
    }
}
