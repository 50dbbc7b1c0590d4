package dev.cleave.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.error.SqlError;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Encoding;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Rows that retention has dropped, in a keyspace that is spread and in one that lies wholly on home. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DroppedRowsTest {
    private static final List<String> TABLES = List.of("spread", "at_home");

    private final TestCluster cluster = new TestCluster(2);

    /** Its snapshot keeps the rows from being deleted. */
    private final Wire reader = cluster.connect();

    DroppedRowsTest() {
        for (String table : List.of("kept", "spread", "at_home")) {
            cluster.setUp(
                    "CREATE TABLE %s (day int, id int, n int, PRIMARY KEY (day, id))".formatted(table),
                    "CALL cleave.create_keyspace('%s', 'int, int', 'range', bounds => '{{10,0},{20,0}}')"
                            .formatted(table),
                    "CALL cleave.shard_table('%1$s', 'day, id', '%1$s')".formatted(table),
                    "INSERT INTO %s SELECT i, i, i FROM generate_series(1, 30) i".formatted(table),
                    """
                    CREATE VIEW $t_and_kept AS TABLE $t UNION ALL TABLE kept;
                    CREATE VIEW $t_numbers AS SELECT day, n FROM $t""".replace("$t", table));
        }
        cluster.run(
                "CALL cleave.move_partition('spread', '{5,0}'::text[], 'n2')",
                "CALL cleave.move_partition('spread', '{15,0}'::text[], 'n2')");
        reader.rows("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        for (String table : TABLES) {
            cluster.run("CALL cleave.drop_partitions_before('%s', '{10,0}'::text[])".formatted(table));
            cluster.judge().run("DELETE FROM " + table + " WHERE day < 10");
        }
    }

    @AfterAll
    void stop() {
        reader.close();
        cluster.close();
    }

    @ParameterizedTest
    @FieldSource("TABLES")
    void noStatementSeesThem(String table) {
        String[] statements = Scripts.statements("dropped.sql").stream()
                .map(sql -> sql.replace("$t", table))
                .toArray(String[]::new);
        cluster.assertSame(statements);
        cluster.assertSameMessages(
                wire -> wire.query("COPY (SELECT n FROM " + table + " WHERE day < 15 ORDER BY n) TO STDOUT"));
        try (Wire wire = cluster.connect()) {
            List.of(statements).forEach(wire::rows);
            assertThat(wire.query("COPY " + table + " TO STDOUT").answers())
                    .anyMatch(answer -> answer.endsWith("COPY 21"));
        }
        assertThat(cluster.node(table.equals("spread") ? "n2" : "home").value("SELECT min(day) FROM " + table))
                .isEqualTo("1");
    }

    @ParameterizedTest
    @FieldSource("TABLES")
    void noRowCanTakeTheirPlace(String table) {
        for (String rows : List.of("VALUES (5, 5)", "VALUES (25, 1), (2 + 3, 5)", "SELECT day, id FROM kept")) {
            assertThatThrownBy(() -> cluster.run("INSERT INTO " + table + " " + rows + " ON CONFLICT DO NOTHING"))
                    .hasMessageContaining("are being dropped");
        }
        try (Wire wire = cluster.connect()) {
            wire.query("COPY " + table + " (day, id) FROM STDIN")
                    .message('d', "25\t1\n5\t5\n".getBytes(UTF_8))
                    .message('c', new byte[0])
                    .receive();
            SqlError error = wire.receive().error(Encoding.UTF8);
            assertThat(error).hasMessageContaining("are being dropped");
            assertThat(error.field(SqlError.CONTEXT)).endsWith("line 2");
        }
    }
}
