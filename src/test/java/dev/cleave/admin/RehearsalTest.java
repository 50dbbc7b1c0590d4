package dev.cleave.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.testing.TestCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** A rebalance refuses what would stop the application, before it moves a row. */
class RehearsalTest {
    private static final TestCluster CLUSTER = new TestCluster(2);

    @AfterAll
    static void stop() {
        CLUSTER.close();
    }

    @Test
    void namesEachTriggerAndPolicyUntilItIsCured() {
        CLUSTER.run("""
                CREATE TABLE orders (shop int, total int);
                CREATE TABLE audit (shop int, id serial);
                CREATE TABLE members (shop int);
                CREATE FUNCTION log_order() RETURNS trigger LANGUAGE plpgsql AS
                  'BEGIN INSERT INTO audit (shop) VALUES (NEW.shop); RETURN NEW; END';
                CREATE FUNCTION cap() RETURNS trigger LANGUAGE plpgsql AS
                  'BEGIN PERFORM sum(total) FROM orders; RETURN OLD; END';
                CREATE TRIGGER logged AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION log_order();
                CREATE TRIGGER capped BEFORE DELETE ON members FOR EACH ROW EXECUTE FUNCTION cap();
                INSERT INTO orders SELECT i, i FROM generate_series(1, 50) i""", "CALL cleave.shard_table('orders', 'shop')");
        assertThatThrownBy(() -> CLUSTER.run("CALL cleave.rebalance()"))
                .hasMessageContainingAll("\"audit\"", "uses the sharded table \"orders\"");

        CLUSTER.run(
                "CALL cleave.shard_table('audit', 'shop')",
                "DROP TRIGGER capped ON members",
                "ALTER TABLE orders ENABLE ROW LEVEL SECURITY",
                "CREATE POLICY own ON orders USING (shop IN (SELECT shop FROM members))");
        assertThatThrownBy(() -> CLUSTER.run("CALL cleave.rebalance()")).hasMessageContaining("\"members\"");
        assertThat(CLUSTER.node("n2").rows("TABLE orders")).isEmpty();

        CLUSTER.run("CALL cleave.replicate_table('members')", "CALL cleave.rebalance()");
        CLUSTER.run("INSERT INTO orders SELECT i, i FROM generate_series(1, 50) i");
        assertThat(CLUSTER.run("SELECT count(DISTINCT id) FROM audit")).containsExactly("100");
        assertThat(CLUSTER.node("n2").rows("TABLE orders")).isNotEmpty();
    }

    @Test
    void namesTheChecksThatOlderRowsMayFail() {
        CLUSTER.run(
                """
                CREATE DOMAIN amount AS int;
                CREATE TABLE prices (id bigint, net amount, tax int);
                INSERT INTO prices SELECT i, i, 0 FROM generate_series(1, 50) i;
                ALTER TABLE prices ADD CONSTRAINT taxed CHECK (tax > 0) NOT VALID;
                ALTER DOMAIN amount ADD CONSTRAINT positive CHECK (VALUE > 0) NOT VALID""",
                "CALL cleave.create_keyspace('priced', 'bigint')",
                "CALL cleave.shard_table('prices', 'id', 'priced')");
        String move = "CALL cleave.move_partition('priced', 1, 'n2')";
        assertThatThrownBy(() -> CLUSTER.run(move))
                .hasMessageContainingAll("taxed on table public.prices", "positive on domain public.amount");

        CLUSTER.run(
                "ALTER DOMAIN amount VALIDATE CONSTRAINT positive", "ALTER TABLE prices DROP CONSTRAINT taxed", move);
        assertThat(CLUSTER.node("n2").rows("TABLE prices")).isNotEmpty();
    }

    @Test
    void refusesPartitionsThatNodesWouldFillDifferently() {
        CLUSTER.run(
                "CREATE TYPE mood AS ENUM ('sad')",
                "CREATE TABLE moods (id bigint, mood mood) PARTITION BY HASH (mood)");
        assertThatThrownBy(() -> CLUSTER.run("CALL cleave.shard_table('moods', 'id', 'tenant')"))
                .hasMessageContaining("hash of an enum");
    }
}
