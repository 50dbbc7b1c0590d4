package dev.cleave.capture;

import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.sql.Quote;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A node that joins needs locks on leased sequences and replicated tables, which clients take in any order. */
class JoiningUnderLoadTest {
    @ParameterizedTest
    @ValueSource(strings = {"SELECT nextval('orders_id_seq')", "INSERT INTO later VALUES (1)"})
    void aTransactionInItsWayGoesOnToWriteAReplicatedTable(String first) {
        try (Server third = Servers.start();
                TestCluster cluster = new TestCluster(2);
                Wire client = cluster.connect();
                Wire operator = cluster.connect()) {
            cluster.run("""
                    CREATE TABLE stock (n int); CREATE TABLE later (n int); CREATE TABLE orders (tenant bigint, id serial);
                    CALL cleave.replicate_table('stock'); CALL cleave.replicate_table('later');
                    CALL cleave.shard_table('orders', 'tenant', 'tenant')""");
            client.rows("BEGIN; " + first);
            operator.query("CALL cleave.add_node('n3', %s)"
                            .formatted(Quote.literal(third.url().textWithPassword())))
                    .send();
            eventually(
                    "it waits",
                    () -> cluster.node("home")
                                    .value("SELECT 1 FROM pg_stat_activity WHERE wait_event IN ('advisory', 'PgSleep')")
                            != null);
            client.rows("INSERT INTO stock VALUES (1); COMMIT");

            assertThat(operator.answers()).noneMatch(answer -> answer.startsWith("error"));
            assertThat(third.value("SELECT count(*) FROM stock")).isEqualTo("1");
            assertThat(third.value("SELECT nextval('orders_id_seq') > 1")).isEqualTo("t");
        }
    }
}
