package dev.cleave.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.embedded.EmbeddedNode;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A user's mistake ends in its cause and an exit code, without a stack trace or a password. */
@Timeout(60)
class MistakesTest {
    private final String homeThatIsDown = "postgresql://u:secret@127.0.0.1:" + EmbeddedNode.freePort() + "/d";

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            serv                                              | Did you mean: cleave serve
            serve                                             | Missing required option: '--home=URL'
            status HOME                                       | a URL goes after --url
            serve --home HOME HOME                            | unexpected argument 'postgresql://...'
            sql VACUUM                                        | a statement goes after -c
            sql -h 127.0.0.1 -U app                           | -h asks for help
            dev --dir=                                        | the name is empty
            dev --nodes three                                 | is not a whole number
            start                                             | there is no command 'start'
            serve --home postgresql://u:secret/x@127.0.0.1    | a port is not a number
            serve --home HOME --listen 127.0.0.1:99999        | is not HOST:PORT
            serve --home HOME --listen 0.0.0.0:0              | Add --no-tls
            serve --home HOME --http 0.0.0.0:0                | Add --no-tls
            serve --home HOME --tls-key key.pem               | --tls-key needs --tls-cert
            serve --home HOME --pool-size 0                   | --pool-size must be at least 1
            serve --home HOME --pool-timeout 30               | such as 30s
            serve --home HOME --max-message-bytes 2GB         | from 16kB to 1GB
            serve --home HOME --max-gather-bytes 9999999999GB | is not a size
            doctor                                            | Missing required option: '--home=URL'
            doctor --home HOME u:secret@127.0.0.1/d           | postgresql://
            doctor --home HOME --routers 0                    | --routers must be at least 1
            rebalance --url HOME --parallel 0                 | --parallel must be from 1 to 16
            rebalance --url HOME --max-rate fast              | such as 50MB, or 'unlimited'
            rebalance --url HOME --max-rate 50                | from 1kB
            rebalance --home HOME                             | Unknown options: '--home'
            status u:secret@127.0.0.1/d                       | unexpected argument
            sql host=127.0.0.1 password=secret                | unexpected argument
            dev --nodes 0                                     | --nodes must be from 1 to 16
            sql --dir target/absent                           | no --url is given
            sql -c x -f y                                     | cannot be used together
            """)
    void inTheCommandLine(String line, String cause) {
        assertEnds(Run.finish(line.replace("HOME", homeThatIsDown).split(" ", -1)), Exit.USAGE, cause);
    }

    @Test
    void theEnvironmentFillsInWhatTheCommandLineLeavesOut() {
        Map<String, String> environment =
                Map.of("CLEAVE_HOME", homeThatIsDown, "CLEAVE_LISTEN", "0", "CLEAVE_POOL_SIZE", "0");
        assertEnds(Run.finish(environment, new byte[0], "serve"), Exit.USAGE, "--pool-size must be");
        assertEnds(
                Run.finish(environment, new byte[0], "serve", "--pool-size", "1"),
                Exit.NO_CONNECTION,
                "cannot connect");
        assertThat(Run.finish(environment, new byte[0], "serve", "--help").out())
                .contains("--home")
                .doesNotContain("secret", "${");
    }

    @Test
    void aBadVariableIsNamed() {
        assertEnds(Run.finish(Map.of("CLEAVE_NODES", "x"), new byte[0], "dev"), Exit.USAGE, "CLEAVE_NODES");
    }

    @Test
    void helpIsACommandToo() {
        assertThat(Run.finish("help", "doctor").out())
                .isEqualTo(Run.finish("doctor", "-h").out())
                .contains("--strict");
    }

    @Test
    void aSwitchIsOnWhetherGivenOnceOrTwice() {
        Map<String, String> environment = Map.of(
                "CLEAVE_HOME", homeThatIsDown, "CLEAVE_LISTEN", "0", "CLEAVE_HTTP", "0.0.0.0:0", "CLEAVE_NO_TLS", "1");
        assertEnds(Run.finish(environment, new byte[0], "serve"), Exit.NO_CONNECTION, "cannot connect");
        assertEnds(Run.finish(environment, new byte[0], "serve", "--no-tls"), Exit.NO_CONNECTION, "cannot connect");
    }

    @Test
    void aPortInUse() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String address = "127.0.0.1:" + taken.getLocalPort();
            assertEnds(
                    Run.finish("serve", "--home", homeThatIsDown, "--listen", address),
                    Exit.FAILED,
                    "cannot listen on " + address);
        }
    }

    @Test
    void aWrongPassword() {
        try (Server server = Servers.start()) {
            String url = server.url().withLogin("postgres", "secret").textWithPassword();
            assertEnds(
                    Run.finish("serve", "--home", url, "--listen", "0"),
                    Exit.NO_CONNECTION,
                    "password authentication failed");
        }
    }

    @Test
    void aScriptThatIsMissing() {
        assertEnds(
                Run.finish("sql", "--url", homeThatIsDown, "-f", "absent.sql"),
                Exit.FAILED,
                "absent.sql: no such file");
    }

    @Test
    void aFolderThatDevCannotUseIsLeftAlone(@TempDir Path folder) throws IOException {
        Path other = Files.writeString(folder.resolve("notes.txt"), "mine");
        assertEnds(Run.finish("dev", "--dir", folder.toString()), Exit.FAILED, "is not empty");
        assertEnds(Run.finish("dev", "--dir", other.toString()), Exit.FAILED, "is not a folder");
        Path state = Files.writeString(folder.resolve("dev.properties"), "format=2\n");
        assertEnds(Run.finish("dev", "--dir", folder.toString()), Exit.FAILED, "has format 2");
        Files.writeString(state, "format=1\npassword=secret\n");
        assertEnds(Run.finish("dev", "--dir", folder.toString()), Exit.FAILED, "is damaged");
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("notes.txt", "dev.properties");
    }

    private static void assertEnds(Run run, int code, String cause) {
        assertThat(run.err()).startsWith("cleave: ").contains(cause).doesNotContain("secret", "\tat ", "Exception");
        assertThat(run.out()).isEmpty();
        assertThat(run.code()).isEqualTo(code);
    }
}
