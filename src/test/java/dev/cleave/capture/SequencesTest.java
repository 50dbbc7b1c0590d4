package dev.cleave.capture;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.testing.Backstage.errorOf;
import static dev.cleave.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.Backstage;
import dev.cleave.testing.Servers;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SequencesTest {
    private final Backstage cluster = new Backstage(2);

    @BeforeAll
    void spreadAKeyspaceAndAddANode() {
        cluster.call("CALL cleave.create_keyspace('k', 'bigint')", "CALL cleave.rebalance()");
        sharded("early", "id serial");
        cluster.add(Servers.start(), "");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void aNodeThatJoinsGetsABlockOfItsOwn() {
        assertThat(draw("early_id_seq")).doesNotHaveDuplicates().allMatch(value -> value < 20_000_000);
    }

    @Test
    void aSequenceThatOnlyFeedsAKeyStaysOnHome() {
        cluster.ddl("CREATE TABLE teams (id bigserial)");
        cluster.call("CALL cleave.shard_table('teams', 'id', 'k')");
        assertThat(cluster.node(HOME).value("SELECT nextval('teams_id_seq')")).isEqualTo("1");
        assertThat(errorOf(() -> cluster.node("n2").run("SELECT nextval('teams_id_seq')"))
                        .state())
                .isEqualTo("2200H");
    }

    @Test
    void blocksRespectIncrementDirectionAndTheColumnsWidth() {
        cluster.ddl("CREATE SEQUENCE fifty INCREMENT 50; CREATE SEQUENCE down INCREMENT -3 CACHE 10");
        sharded("steps", "a int DEFAULT nextval('fifty'), b bigint DEFAULT nextval('down')");
        assertThat(draw("fifty")).doesNotHaveDuplicates().allMatch(value -> value % 50 == 1 && value < 20_000_000);
        assertThat(draw("down")).doesNotHaveDuplicates().allMatch(value -> value % 3 == -1 && value > -1L << 32);
        assertThat(cluster.query("SELECT * FROM cleave.verify()")).isEmpty();
    }

    @Test
    void aFunctionThatNamesASequenceGetsItOnEveryNode() {
        cluster.ddl("CREATE SEQUENCE \"Tickets\"; CREATE SEQUENCE unnamed");
        cluster.ddl("CREATE FUNCTION ticket() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('\"Tickets\"') $$");
        assertThat(cluster.everywhere("SELECT ticket()")).doesNotHaveDuplicates();
        assertThat(cluster.catalog().current().leasedSequences()).doesNotContain(oid("unnamed"));
    }

    @Test
    void setvalAlterAndRestartCarveAnew() {
        sharded("moved", "id bigint GENERATED ALWAYS AS IDENTITY");
        cluster.as("postgres", t -> {
            t.on(HOME).run("SELECT setval('moved_id_seq', 5000000000)");
            new Sequences(cluster.catalog()).afterSetval(t, cluster.catalog().current(), Set.of(oid("moved_id_seq")));
        });
        assertThat(draw("moved_id_seq")).doesNotHaveDuplicates().allMatch(value -> value > 5_000_000_000L);
        cluster.as("postgres", t -> t.ddlOnHome("ALTER SEQUENCE moved_id_seq RESTART 9000000007 INCREMENT 10"));
        assertThat(draw("moved_id_seq")).doesNotHaveDuplicates().allMatch(value -> value % 10 == 7);
        cluster.ddl("TRUNCATE moved RESTART IDENTITY");
        assertThat(draw("moved_id_seq")).doesNotHaveDuplicates().contains(1L);
        cluster.as("postgres", t -> t.ddlOnHome("ALTER SEQUENCE moved_id_seq MAXVALUE 30 RESTART 21"));
        assertThat(cluster.node(HOME).value("SELECT nextval('moved_id_seq')")).isEqualTo("21");
        assertThat(errorOf(() -> draw("moved_id_seq")).state()).isEqualTo("2200H");
    }

    @Test
    void renewalsUnderLoadNeverRepeatAValue() {
        cluster.ddl("CREATE SEQUENCE small MAXVALUE 1000000 CACHE 3");
        sharded("busy", "id int DEFAULT nextval('small')");
        String hundred = "SELECT string_agg(nextval('small')::text, ' ') FROM generate_series(1, 100)";
        CompletableFuture<List<String>> onHome = CompletableFuture.supplyAsync(() -> {
            List<String> values = new ArrayList<>();
            for (int i = 0; i < 30; i++) {
                values.addAll(List.of(cluster.node(HOME).value(hundred).split(" ", -1)));
            }
            return values;
        });
        List<String> values = new ArrayList<>();
        try (SequenceJanitor janitor = new SequenceJanitor(cluster.catalog())) {
            for (int i = 0; i < 25; i++) {
                values.addAll(List.of(cluster.node("n2").value(hundred).split(" ", -1)));
                janitor.sweep();
            }
        }
        values.addAll(onHome.join());
        assertThat(values).hasSize(5500).doesNotHaveDuplicates();
    }

    @Test
    void aSetvalThatWentRoundTheRouterIsRepaired() {
        sharded("reset", "id serial");
        cluster.node(HOME).run("SELECT setval('reset_id_seq', 10)");
        eventually("home has skipped every block", () -> {
            List<Long> values = draw("reset_id_seq");
            return values.get(0) > Math.max(values.get(1), values.get(2));
        });
    }

    @Test
    void aNewSerialColumnCannotBeFilledOnSeveralNodes() {
        sharded("filled", "a int");
        cluster.node("n2").run("INSERT INTO filled VALUES (42)");
        assertThat(errorOf(() -> cluster.ddl("ALTER TABLE filled ADD id serial"))
                        .state())
                .isEqualTo("0A000");
    }

    private void sharded(String table, String columns) {
        cluster.ddl("CREATE TABLE %s (key bigint, %s)".formatted(table, columns));
        cluster.call("CALL cleave.shard_table('%s', 'key', 'k')".formatted(table));
    }

    private List<Long> draw(String sequence) {
        return cluster.everywhere("SELECT nextval('" + sequence + "')").stream()
                .map(Long::parseLong)
                .toList();
    }

    private int oid(String relation) {
        return Integer.parseInt(cluster.node(HOME).value("SELECT '" + relation + "'::regclass::int"));
    }
}
