package dev.cleave.admin;

import static dev.cleave.testing.Backstage.errorOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.TestCluster;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Runs the SQL that {@code check_table} gives until it lists nothing, and then spreads the tables. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CheckTableTest {
    private final TestCluster cluster = new TestCluster(2);

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void theKeyIsFilledInFromAncestors() {
        cluster.run("""
                CALL cleave.create_keyspace('org', 'bigint');
                CREATE TABLE orgs (id bigint PRIMARY KEY);
                CREATE TABLE colours (id int PRIMARY KEY);
                CREATE TABLE projects (id int PRIMARY KEY, "Org" bigint NOT NULL REFERENCES orgs);
                CREATE TABLE cards (id int PRIMARY KEY, project int NOT NULL REFERENCES projects);
                CREATE TABLE "no'tes" (id int PRIMARY KEY, card int REFERENCES cards, colour int REFERENCES colours);
                CREATE TABLE stars ("Org" bigint, project int REFERENCES projects);
                INSERT INTO orgs SELECT generate_series(1, 9);
                INSERT INTO projects SELECT id + 10, id FROM orgs;
                INSERT INTO cards SELECT id + 10, id FROM projects;
                INSERT INTO "no'tes" SELECT id + 10, id FROM cards;
                INSERT INTO stars VALUES (1, 11), (1, 12)""");
        cluster.run(
                "CALL cleave.shard_table('stars', 'Org', 'org')", "CALL cleave.shard_table('projects', 'Org', 'org')");
        cluster.run("CALL cleave.shard_table('orgs', 'id', 'org')");
        assertThat(errorOf(() -> cluster.run("CALL cleave.rebalance()")).getMessage())
                .contains("cards");

        assertThat(mend("\"no''tes\"", "Org", "org"))
                .containsExactly(
                        "table public.\"no'tes\" has no column \"Org\", which the application must also write",
                        "foreign key \"no'tes_card_fkey\" from public.\"no'tes\" to public.cards needs the key in table"
                                + " public.cards too, where the application must also write it",
                        "foreign key \"no'tes_colour_fkey\" from public.\"no'tes\" to public.colours leads to a plain table"
                                + " without the key",
                        "foreign key \"no'tes_card_fkey\" from public.\"no'tes\" to public.cards needs table public.cards"
                                + " in the same keyspace");
        assertThat(errorOf(() -> cluster.run("CALL cleave.rebalance()")).state())
                .isEqualTo("23503");
        assertThat(mend("projects", "Org", "org")).singleElement().asString().startsWith("1 row of table public.stars");

        cluster.run("CALL cleave.rebalance()");
        assertThat(cluster.run("SELECT count(*) FROM \"no'tes\" WHERE \"Org\" = id - 30"))
                .containsExactly("9");
        assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
    }

    @Test
    void eachKindOfObstacleHasItsFix() {
        cluster.run("""
                CALL cleave.create_keyspace('shop', 'bigint');
                CREATE DOMAIN word AS text;
                CREATE TABLE things (name text);
                CREATE UNLOGGED TABLE desks (
                  id int PRIMARY KEY, shop numeric(9), words word[] UNIQUE, seat int, EXCLUDE (seat WITH =)) INHERITS (things);
                CREATE UNIQUE INDEX ON desks (words, seat);
                ALTER TABLE desks ADD CHECK (id > 0) NOT VALID;
                CREATE RULE kept AS ON DELETE TO desks DO INSTEAD NOTHING;
                CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
                CREATE TRIGGER seen BEFORE INSERT ON desks FOR EACH ROW EXECUTE FUNCTION nothing();
                ALTER TABLE desks ENABLE ALWAYS TRIGGER seen;
                INSERT INTO desks SELECT 'd', i, i, NULL, i FROM generate_series(1, 9) i""");
        assertThat(mend("desks", "shop", "shop")).hasSize(9);
        cluster.run("CALL cleave.move_partition('shop', 1, 'n2')");
        assertThat(cluster.run("SELECT count(*) FROM desks")).containsExactly("9");
        assertThat(cluster.node("n2").value("SELECT id FROM desks WHERE shop = 1"))
                .isEqualTo("1");
    }

    @Test
    void aKeyThatNoParentHasIsLeftToTheUser() {
        cluster.run("CREATE TABLE lone (id int)");
        assertThat(cluster.run("SELECT fix IS NULL FROM cleave.check_table('lone', 'k')"))
                .containsExactly("t");
        assertThat(errorOf(() -> cluster.run("SELECT cleave.check_table('lone', NULL)"))
                        .state())
                .isEqualTo("22023");
    }

    /** Returns the problems that it has fixed before it could shard the table. */
    private List<String> mend(String table, String key, String keyspace) {
        String arguments = "('%s', '%s', '%s')".formatted(table, key, keyspace);
        List<String> problems = new ArrayList<>();
        for (int round = 0; round < 4; round++) {
            problems.addAll(cluster.run("SELECT problem FROM cleave.check_table" + arguments));
            cluster.run("SELECT fix FROM cleave.check_table" + arguments).forEach(cluster::run);
        }
        assertThat(cluster.run("SELECT * FROM cleave.check_table" + arguments)).isEmpty();
        cluster.run("CALL cleave.shard_table" + arguments);
        return problems;
    }
}
