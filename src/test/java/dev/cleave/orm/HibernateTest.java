package dev.cleave.orm;

import static dev.cleave.sql.Quote.literal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import java.util.function.UnaryOperator;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

/** An application with ids for primary keys and a unique email is adopted and spread, and does not notice. */
class HibernateTest {
    /** It would log each violation that the test provokes. A logger keeps its level only while it is referred to. */
    private final Logger hibernate = Logger.getLogger("org.hibernate");

    @Test
    void anApplicationRunsUnchangedOnceItsDatabaseIsSpread() {
        hibernate.setLevel(Level.SEVERE);
        try (Server judge = Servers.start();
                Server home = Servers.start();
                Server n2 = Servers.start();
                Server n3 = Servers.start()) {
            Tracker expected = new Tracker(judge.url());
            assertThat(new Tracker(home.url()).run(2, 1)).isEqualTo(expected.run(2, 1));

            try (TestRouter router = new TestRouter(home.url(), UnaryOperator.identity());
                    Wire admin = router.connect()) {
                admin.rows("CALL cleave.add_node('n2', %s)"
                        .formatted(literal(n2.url().textWithPassword())));
                admin.rows("CALL cleave.add_node('n3', %s)"
                        .formatted(literal(n3.url().textWithPassword())));
                admin.rows("CALL cleave.shard_table('accounts', 'id')");
                admin.rows("CALL cleave.shard_table('members', 'account_id')");
                admin.rows("CALL cleave.shard_table('tasks', 'account_id')");
                assertThat(admin.rows("SELECT * FROM cleave.check_table('tasks', 'account_id')"))
                        .isEmpty();
                admin.rows("CALL cleave.rebalance()");

                Tracker spread = new Tracker(router.url());
                assertThat(spread.run(2, 2))
                        .isEqualTo(expected.run(2, 2))
                        .contains("0 migrations", "23505 members_email_key");
                assertThat(spread.run(3, 3))
                        .containsExactlyElementsOf(expected.run(3, 3))
                        .contains("1 migrations", "23505 members_email_once");
                assertThat(admin.rows("SELECT node FROM cleave.row_counts() WHERE table_name = 'members' AND rows > 0"))
                        .hasSizeGreaterThan(1);
                assertThat(admin.rows("SELECT * FROM cleave.verify()")).isEmpty();
            }
        }
    }
}
