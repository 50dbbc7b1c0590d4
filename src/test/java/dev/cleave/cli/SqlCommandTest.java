package dev.cleave.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class SqlCommandTest {
    private static Server server;

    @BeforeAll
    static void start() {
        server = Servers.start();
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @Test
    void printsAlignedTablesTagsAndNotices() {
        Run run = sql(
                "",
                "-c",
                "CREATE TEMP TABLE t (id int, note text); DROP TABLE IF EXISTS absent",
                "-c",
                "INSERT INTO t VALUES (1, '東京'), (200, E'two\\nlines'), (NULL, E'\\x1b${HOME}') RETURNING *, '?' AS q");
        assertThat(run.out()).isEqualTo("""
                        CREATE TABLE
                        DROP TABLE
                          id | note        | q
                        -----+-------------+---
                           1 | 東京        | ?
                         200 | two        +| ?
                             | lines       |
                             | \\x1B${HOME} | ?
                        (3 rows)

                        INSERT 0 3
                        """);
        assertThat(run.err()).isEqualTo("NOTICE:  table \"absent\" does not exist, skipping\n");
        assertThat(run.code()).isZero();
    }

    @Test
    void stopsAtTheFirstErrorAndPointsAtItsLine(@TempDir Path folder) throws IOException {
        Path script = Files.writeString(
                folder.resolve("script.sql"),
                "\uFEFFCREATE TABLE kept ();\r\n\r\nSELECT 1,\r\n  'é', lenght('a');\r\nDROP TABLE kept;\r\n");
        Run run = sql("", "-f", script.toString());
        assertThat(run.err())
                .startsWith(script + ":3: ERROR:  function lenght(unknown) does not exist (SQLSTATE 42883)\n"
                        + "LINE 4:   'é', lenght('a')\n"
                        + "               ^\n"
                        + "HINT:  No function matches");
        assertThat(run.code()).isEqualTo(Exit.FAILED);
        assertThat(server.value("SELECT to_regclass('kept')")).isEqualTo("kept");
    }

    @Test
    void copiesRowsFromTheScriptOrFromStandardInput() {
        String table = "CREATE TEMP TABLE t (id int, note text);";
        assertThat(sql(table + "COPY t FROM stdin;\n1\tit's;\n\\.\nCOPY t TO STDOUT (FORMAT csv)")
                        .out())
                .isEqualTo("CREATE TABLE\nCOPY 1\n1,it's;\n");
        assertThat(sql("1,a\n2,b\n", "-c", table + "COPY t FROM STDIN CSV; COPY t TO STDOUT")
                        .out())
                .isEqualTo("CREATE TABLE\nCOPY 2\n1\ta\n2\tb\n");
    }

    @Test
    void aCopyWhoseInputGoesBadStoresNothing() {
        String script = "CREATE TABLE half (note text); COPY half FROM stdin;\n" + "fine\n".repeat(30_000) + "é\n";
        Run run = Run.finish(environment(), script.getBytes(ISO_8859_1), "sql");
        assertThat(run.err()).isEqualTo("cleave: cannot read standard input: it is not text in UTF-8\n");
        assertThat(server.value("SELECT count(*) FROM half")).isEqualTo("0");
    }

    @Test
    void followsTheServersWayOfReadingStrings() {
        assertThat(sql("SET standard_conforming_strings = off; SELECT 'a\\';b' AS s;")
                        .out())
                .contains(" a';b\n");
    }

    @Test
    void takesTheEnvironmentLiterallyButBelowTheCommandLine(@TempDir Path folder) {
        Map<String, String> environment =
                Map.of("CLEAVE_URL", server.url().textWithPassword(), "CLEAVE_COMMAND", "SELECT $$${HOME} $ ${x}$$");
        assertThat(Run.finish(environment, new byte[0], "sql").out()).contains(" ${HOME} $ ${x}\n");
        assertThat(Run.finish(environment, new byte[0], "sql", "--dir=" + folder)
                        .err())
                .contains("has not run in");
    }

    @Test
    void warnsOfATransactionLeftOpen() {
        assertThat(sql("BEGIN; CREATE TABLE lost ();").err()).contains("rolled back");
        assertThat(server.value("SELECT to_regclass('lost')")).isNull();
    }

    @Test
    void aSignalCancelsTheRunningStatement() {
        String url = server.url().textWithPassword();
        Run run = Run.start(
                "sql", "--url", url, "-c", "DO $$ BEGIN RAISE NOTICE 'asleep'; PERFORM pg_sleep(600); END $$");
        run.await("(asleep)");
        run.close();
        assertThat(run.err()).contains("canceling statement");
    }

    @Test
    void aLostConnectionHasItsOwnExitCode() {
        assertThat(sql("SELECT pg_terminate_backend(pg_backend_pid())").code()).isEqualTo(Exit.NO_CONNECTION);
    }

    private static Run sql(String input, String... options) {
        String[] arguments = new String[options.length + 1];
        arguments[0] = "sql";
        System.arraycopy(options, 0, arguments, 1, options.length);
        return Run.finish(environment(), input.getBytes(UTF_8), arguments);
    }

    private static Map<String, String> environment() {
        return Map.of("CLEAVE_URL", server.url().textWithPassword());
    }
}
