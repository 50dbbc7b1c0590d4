package dev.cleave.capture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlError;
import dev.cleave.node.NodeUrl;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Backend;
import dev.cleave.wire.Encoding;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Unique constraints that lack the shard key. In a script, $H, $2 and $3 are keys on home, n2 and n3. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class UniqueIndexTest {
    private final TestCluster cluster = new TestCluster(3);
    private final List<String> keys = Stream.of("home", "n2", "n3")
            .map(cluster::keyOn)
            .map(String::valueOf)
            .toList();

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void aValueBelongsToOneRowAtATime() {
        assertSame("""
                CREATE TABLE logins (k bigint, id int PRIMARY KEY, email varchar(40) UNIQUE, n int)
                CALL cleave.shard_table('logins', 'k', 'tenant')
                INSERT INTO logins VALUES ($H, 1, 'a'), ($2, 2, 'b (c), "d"'), ($3, 3, NULL), (NULL, 4, NULL)
                INSERT INTO logins VALUES ($2, 5, 'a')
                INSERT INTO logins VALUES ($3, 5, 'b (c), "d"')
                INSERT INTO logins VALUES ($3, 1, 'z')
                INSERT INTO logins VALUES ($3, 6, 'y'), ($H, 7, 'y')
                UPDATE logins SET email = 'a' WHERE id = 3
                UPDATE logins SET n = 1
                UPDATE logins SET email = 'c' WHERE id = 1
                UPDATE logins SET email = 'a' WHERE id = 3
                UPDATE logins SET k = $2 WHERE id = 3
                INSERT INTO logins VALUES ($H, 8, 'a')
                DELETE FROM logins WHERE id = 3
                BEGIN; SAVEPOINT s; INSERT INTO logins VALUES ($H, 8, 'a'); ROLLBACK TO s; INSERT INTO logins VALUES ($3, 8, 'a'); COMMIT
                SELECT * FROM logins ORDER BY id
                TRUNCATE logins
                INSERT INTO logins VALUES ($2, 1, 'a')""");
    }

    @Test
    void anIndexOverExistingRowsIsFilled() {
        assertSame("""
                CREATE TABLE names (k bigint, name text, gone bool DEFAULT false)
                CALL cleave.shard_table('names', 'k', 'tenant')
                INSERT INTO names VALUES ($H, 'Ann'), ($2, 'ANN'), ($3, 'Bo')
                CREATE UNIQUE INDEX names_once ON names (lower(name)) WHERE NOT gone
                UPDATE names SET gone = true WHERE k = $2
                CREATE UNIQUE INDEX names_once ON names (lower(name)) WHERE NOT gone
                INSERT INTO names VALUES ($H, 'bO')
                INSERT INTO names VALUES ($H, 'bo', true)
                ALTER TABLE names RENAME name TO "N'ame"
                ALTER INDEX names_once RENAME TO "once %s"
                UPDATE names SET gone = false WHERE k = $2
                DROP INDEX "once %s"
                UPDATE names SET gone = false""");
    }

    @Test
    void aDeferredConstraintIsCheckedLate() {
        assertSame("""
                CREATE TABLE seats (k bigint, seat numeric, CONSTRAINT one_each UNIQUE NULLS NOT DISTINCT (seat) INITIALLY DEFERRED)
                CALL cleave.shard_table('seats', 'k', 'tenant')
                INSERT INTO seats VALUES ($H, 1), ($2, 2), ($3, NULL)
                INSERT INTO seats VALUES ($3, 1.00)
                INSERT INTO seats VALUES ($H, NULL)
                BEGIN; UPDATE seats SET seat = 2 WHERE k = $H; UPDATE seats SET seat = 1 WHERE k = $2; COMMIT
                SELECT * FROM seats ORDER BY k""");
    }

    private void assertSame(String script) {
        List<String> lines = script.replace("$H", keys.get(0))
                .replace("$2", keys.get(1))
                .replace("$3", keys.get(2))
                .lines()
                .toList();
        assertThat(outcomes(cluster.url(), lines))
                .containsExactlyElementsOf(outcomes(
                        cluster.judge().url(),
                        lines.stream()
                                .map(line -> line.startsWith("CALL cleave.") ? "" : line)
                                .toList()));
    }

    /** The rows and errors, each after the number of its line. */
    private static List<String> outcomes(NodeUrl url, List<String> lines) {
        List<String> outcomes = new ArrayList<>();
        try (Wire wire = Wire.connect(url)) {
            for (int line = 0; line < lines.size(); line++) {
                wire.query(lines.get(line)).send();
                for (Backend answer = wire.receive(); answer.type() != Backend.READY; answer = wire.receive()) {
                    if (answer.type() == Backend.ERROR) {
                        SqlError error = answer.error(Encoding.UTF8);
                        outcomes.add(line + " "
                                + "CMDstn"
                                        .chars()
                                        .mapToObj(field -> error.field((char) field))
                                        .toList());
                    } else if (answer.type() == Backend.DATA_ROW) {
                        outcomes.add(line + " " + dev.cleave.wire.DataRow.texts(answer.body(), Encoding.UTF8));
                    }
                }
            }
        }
        return outcomes;
    }
}
