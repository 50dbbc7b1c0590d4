package dev.cleave.router;

import static dev.cleave.wire.Formats.BINARY;
import static dev.cleave.wire.Formats.TEXT;
import static dev.cleave.wire.Frontend.Target.PORTAL;
import static dev.cleave.wire.Frontend.Target.STATEMENT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.error.SqlError;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Backend;
import dev.cleave.wire.RowDescription;
import dev.cleave.wire.Values;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Message for message, the router answers as PostgreSQL does. */
class ProtocolTest {
    private static final TestCluster CLUSTER = Shop.start();
    private static final long FAR = CLUSTER.keyOn("n3");

    @AfterAll
    static void stop() {
        CLUSTER.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                " ; -- nothing",
                "SELECT 1; SELECT name FROM tenants WHERE id = 2; SELECT count(*) FROM notes",
                "INSERT INTO notes VALUES (1, 9), (2, 9), (3, 9), (4, 9); SELECT 1 / (n - n) FROM notes WHERE false; TABLE no",
                "INSERT INTO notes VALUES (1, 9); SELEC",
                "BEGIN; INSERT INTO notes VALUES (1, 9), (2, 9), (3, 9); ROLLBACK; SELECT 2",
                "INSERT INTO notes VALUES (1, 9), (2, 9), (3, 9); ROLLBACK",
                "SELECT 1; SAVEPOINT a",
                "SELECT 1; VACUUM notes",
                "VACUUM notes",
                "COMMIT; DECLARE c CURSOR FOR SELECT 1",
                "LOCK notes",
                "COMMIT",
                "COMMIT AND CHAIN",
                "BEGIN; BEGIN; END",
                "SET LOCAL work_mem = '9MB'",
                "DROP TABLE IF EXISTS nothing",
                "DO $$ BEGIN RAISE NOTICE 'hello'; END $$",
                "SELECT * FROM tenants WHERE id = $1",
                "SELECT 'unfinished",
            })
    void answersAQueryMessage(String sql) {
        CLUSTER.assertSameMessages(wire -> wire.query(sql).query("SELECT count(*) FROM notes"));
    }

    @Test
    void countsAnErrorsPositionFromTheStartOfTheMessage() {
        String sql = "/* é */ SELECT 1; SELECT nothing FROM notes";
        try (Wire wire = CLUSTER.connect()) {
            assertThatThrownBy(() -> wire.rows(sql))
                    .isInstanceOfSatisfying(
                            SqlError.class,
                            error -> assertThat(error.field(SqlError.POSITION))
                                    .isEqualTo("" + (sql.indexOf("nothing") + 1)));
        }
    }

    @Test
    void preparesDescribesAndClosesNamedStatements() {
        CLUSTER.assertSameMessages(wire -> {
            wire.parse("s", "SELECT name, mood FROM tenants WHERE id = $1 AND mood <= $2")
                    .describe(STATEMENT, "s")
                    .sync();
            for (int id = 1; id <= 8; id++) {
                wire.bind("", "s", "" + id, "glad")
                        .describe(PORTAL, "")
                        .execute("", 0)
                        .sync();
            }
            wire.parse("s", "SELECT 1").sync();
            wire.bind("", "s", "1").execute("", 0).sync();
            wire.close(STATEMENT, "s")
                    .close(STATEMENT, "s")
                    .bind("", "s", "1", "sad")
                    .sync();
            wire.parse("bad", "SELECT nothing FROM tenants").sync();
            wire.parse("two", "SELECT 1; SELECT 2").sync();
            wire.describe(PORTAL, "none").sync().execute("none", 0).sync();
            wire.parse("", "").bind("", "").describe(PORTAL, "").execute("", 0).sync();
            wire.parse("b", "BEGIN").describe(STATEMENT, "b").sync();
        });
    }

    @Test
    void routesByBinaryParameters() {
        CLUSTER.assertSameMessages(wire -> {
            for (int id = 1; id <= 8; id++) {
                Values int8 = binary(ByteBuffer.allocate(8).putLong(id));
                String sql = "SELECT name FROM tenants WHERE id = $1";
                wire.parse("", sql).bind("", "", int8, BINARY).execute("", 0).sync();
                wire.parse("", sql, 23)
                        .bind("", "", binary(ByteBuffer.allocate(4).putInt(id)), TEXT)
                        .execute("", 0)
                        .sync();
                wire.parse("", sql, 701)
                        .bind("", "", binary(ByteBuffer.allocate(8).putDouble(id)), TEXT)
                        .execute("", 0)
                        .sync();
            }
        });
    }

    @Test
    void undoesAPipelineUpToItsSyncAndThenGoesOn() {
        CLUSTER.assertSameMessages(wire -> {
            wire.parse("i", "INSERT INTO notes VALUES ($1, $2)");
            for (int id = 1; id <= 8; id++) {
                wire.bind("", "i", "" + id, "7").execute("", 0);
            }
            wire.bind("", "i", "9", "-1")
                    .execute("", 0)
                    .bind("", "i", "10", "7")
                    .execute("", 0)
                    .sync();
            wire.run("SELECT count(*) FROM notes", TEXT).sync();
        });
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT n FROM notes WHERE tenant = 3 ORDER BY n",
                "SELECT tenant, n FROM notes ORDER BY tenant DESC, n",
                "SELECT tenant, n FROM notes ORDER BY tenant, n LIMIT 6 OFFSET 2",
                "SELECT n FROM notes WHERE n = 2",
                "SELECT name, count(*) FROM tenants JOIN notes ON n = id GROUP BY 1 ORDER BY 1",
                "UPDATE notes SET n = n + 10 WHERE n = 3 RETURNING n",
                "INSERT INTO notes VALUES (1, 4), (2, 5), (3, 6), (4, 7), (5, 8), (6, 9) RETURNING n",
            })
    void suspendsAPortalWhileOtherStatementsRun(String sql) {
        CLUSTER.assertSameMessages(wire -> {
            wire.query("BEGIN")
                    .parse("", sql)
                    .bind("p", "")
                    .describe(PORTAL, "p")
                    .execute("p", 2)
                    .sync();
            wire.query("SELECT count(*), sum(n) FROM notes").query("DELETE FROM notes");
            wire.execute("p", 1)
                    .sync()
                    .execute("p", 3)
                    .execute("p", 0)
                    .execute("p", 0)
                    .sync();
            wire.query("ROLLBACK").execute("p", 1).sync();
        });
    }

    @Test
    void aPortalSeesTheRowsOfTheMomentItWasBound() {
        CLUSTER.assertSameMessages(wire -> {
            wire.query("BEGIN")
                    .parse("", "SELECT tenant FROM notes WHERE n = 1 ORDER BY 1")
                    .bind("p", "")
                    .sync();
            wire.query("DELETE FROM notes").execute("p", 0).sync().query("ROLLBACK");
        });
    }

    @Test
    void describesACopyBeforeItsData() {
        CLUSTER.assertSame("COPY (SELECT 1 FROM tenants) TO STDOUT");
    }

    @Test
    void answersAtAFlush() {
        try (Wire wire = CLUSTER.connect()) {
            wire.run("SELECT count(*) FROM notes", TEXT).message('H', new byte[0]);
            assertThat(List.of(wire.answer(), wire.answer(), wire.answer(), wire.answer(), wire.answer()))
                    .containsExactly("1", "2", "columns count:20(-1)", "row 90", "SELECT 1");
            assertThat(wire.sync().answers()).containsExactly("ready I");
        }
    }

    @Test
    void showsOnlyHomesOids() {
        String sql =
                "SELECT mood, ARRAY[mood], ARRAY[ROW(mood, ARRAY[mood], 1)::visit], ROW(mood), t FROM tenants t WHERE id = ";
        String sameRow = sql.replace(", t FROM", " FROM");
        try (Wire wire = CLUSTER.connect()) {
            assertThat(wire.run(sameRow + FAR, BINARY).sync().answers())
                    .isEqualTo(wire.run(sameRow + CLUSTER.keyOn("home"), BINARY)
                            .sync()
                            .answers());
            wire.query(sql + FAR);
            RowDescription.Column mood =
                    RowDescription.read(wire.receive().body()).columns().get(0);
            assertThat(mood.type() + " " + mood.table())
                    .isEqualTo(CLUSTER.node("home")
                            .value("SELECT 'mood'::regtype::oid || ' ' || 'tenants'::regclass::oid"));
            wire.answers();
            wire.parse("", "SELECT count(*) FROM tenants WHERE mood = $1", mood.type())
                    .bind("", "", "fine")
                    .execute("", 0);
            assertThat(wire.sync().answers()).contains("row 30");
        }
    }

    @Test
    void aSharedStatementSurvivesAnotherClientsMigration() {
        CLUSTER.run("CREATE TABLE growing (id bigint)", "CALL cleave.shard_table('growing', 'id', 'tenant')");
        try (Wire old = CLUSTER.connect();
                Wire young = CLUSTER.connect()) {
            String all = "SELECT * FROM growing WHERE id = " + FAR;
            old.parse("all", all)
                    .parse("id", all.replace("*", "id"))
                    .bind("", "all")
                    .execute("", 0)
                    .sync()
                    .answers();
            CLUSTER.run("ALTER TABLE growing ADD more int DEFAULT 5", "INSERT INTO growing VALUES (" + FAR + ")");

            assertThat(young.parse("all", all)
                            .bind("", "all")
                            .execute("", 0)
                            .sync()
                            .answers())
                    .contains("row " + FAR + "|5");
            assertThat(old.bind("", "id").execute("", 0).sync().answers()).contains("row " + FAR);
            assertThat(old.bind("", "all").execute("", 0).sync().answers()).contains("error 0A000");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT pg_sleep(600)",
                "SELECT pg_sleep(600) FROM tenants",
                "UPDATE notes SET n = n WHERE pg_sleep(600) IS NULL"
            })
    void cancelsAStatementOnEveryNode(String sql) {
        try (Wire wire = CLUSTER.connect()) {
            wire.query(sql).send();
            TestCluster.eventually(
                    "it sleeps",
                    () -> !"0"
                            .equals(CLUSTER.node("home")
                                    .value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")));
            wire.cancel();
            assertThat(wire.answers()).endsWith("error 57014", "ready I");
            CLUSTER.assertQuiet();
            assertThat(wire.value("SELECT count(*) FROM notes")).isEqualTo("90");
        }
    }

    @Test
    void aWriteThatIsCancelledWhileItsRowsAreSentHasNotHappened() {
        CLUSTER.run("CREATE TABLE numbered (id serial, n int)");
        try (Wire wire = CLUSTER.connect()) {
            wire.query("INSERT INTO numbered (n) SELECT generate_series(1, 50000) RETURNING repeat('x', 1000)");
            assertThat(wire.answer()).startsWith("columns");
            wire.cancel();
            assertThat(wire.answers()).endsWith("error 57014", "ready I");
            assertThat(wire.value("SELECT count(*) FROM numbered")).isEqualTo("0");
        }
    }

    @Test
    void offersProtocol30ToAClientThatAsksForMore() {
        byte[] fields = "user\0postgres\0_pq_.new\0on\0\0".getBytes(UTF_8);
        try (Wire wire = Wire.open(CLUSTER.url())) {
            wire.raw(ByteBuffer.allocate(8 + fields.length)
                    .putInt(8 + fields.length)
                    .putInt(3 << 16 | 2)
                    .put(fields)
                    .array());
            Backend offer = wire.receive();
            assertThat(offer.type()).isEqualTo((byte) 'v');
            assertThat(offer.body()).startsWith(0, 3, 0, 0, 0, 0, 0, 1, '_', 'p', 'q');
            assertThat(wire.logIn().value("SELECT 1")).isEqualTo("1");
        }
    }

    private static Values binary(ByteBuffer value) {
        byte[] bytes = new byte[value.capacity()];
        value.get(0, bytes);
        return new Values(BINARY, new byte[][] {bytes});
    }
}
