package dev.cleave.admin;

import static dev.cleave.sql.Quote.literal;
import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BacklogTest {
    /** While a session of the new node holds this lock, the node cannot build its index. */
    private static final String SCHEMA = """
            CREATE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN n; END';
            CREATE TABLE stock (id int PRIMARY KEY, n int, at timestamptz, twice int GENERATED ALWAYS AS (2 * n) STORED);
            CREATE TABLE notes (body text, raw bytea DEFAULT 'é');
            CREATE INDEX ON stock (gated(id));
            INSERT INTO stock SELECT i, 0, now() FROM generate_series(1, 20) i;
            INSERT INTO notes VALUES ('twin'), ('twin');
            CALL cleave.replicate_table('stock'); CALL cleave.replicate_table('notes')""";

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void writesGoOnWhileANodeCopiesAndAllReachIt(int nodes) {
        try (Server joining = Servers.start();
                TestCluster cluster = new TestCluster(nodes);
                Wire gate = Wire.connect(joining.url());
                Wire client = cluster.connect();
                Wire operator = cluster.connect()) {
            cluster.run(SCHEMA);
            gate.rows("SELECT pg_advisory_lock(7)");
            operator.query("CALL cleave.add_node('new', "
                            + literal(joining.url().textWithPassword()) + ")")
                    .send();
            eventually("it has copied", () -> joining.value("SELECT 1 FROM pg_locks WHERE NOT granted") != null);

            Random random = new Random(nodes);
            for (int i = 0; i < 60; i++) {
                client.rows(randomWrite(random));
            }
            client.rows("INSERT INTO notes SELECT repeat(i::text, 200) FROM generate_series(1, 5000) i");
            client.rows("BEGIN; UPDATE stock SET n = -n");
            gate.rows("SELECT pg_advisory_unlock(7)");
            assertThat(operator.answer()).contains("waiting for");
            client.rows("DELETE FROM notes WHERE length(body) = 600; COMMIT");

            assertThat(operator.answers()).noneMatch(answer -> answer.startsWith("error"));
            client.rows("UPDATE stock SET n = n + 1");
            assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
            assertThat(cluster.node("home").value("SELECT count(*) FROM cleave.backlog"))
                    .isEqualTo("0");
        }
    }

    private static String randomWrite(Random random) {
        int id = random.nextInt(25);
        return switch (random.nextInt(7)) {
            case 0 -> "SET TimeZone = " + random.nextInt(12) + "; SET bytea_output = " + (id < 12 ? "hex" : "escape");
            case 1 -> "DELETE FROM stock WHERE id = " + id;
            case 2 -> "INSERT INTO stock VALUES (" + id + ", 0, now()) ON CONFLICT DO NOTHING";
            case 3 -> "INSERT INTO notes VALUES ('twin'), ('twin')";
            case 4 -> "DELETE FROM notes WHERE ctid = (SELECT max(ctid) FROM notes)";
            case 5 -> "BEGIN; DELETE FROM stock; ROLLBACK";
            default -> "UPDATE stock SET n = n + 1 WHERE id < " + id;
        };
    }
}
