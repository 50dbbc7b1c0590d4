package dev.cleave.outbox;

import static dev.cleave.testing.TestCluster.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.error.SqlError;
import dev.cleave.node.NodeUrl;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.TestRouter;
import dev.cleave.testing.Wire;
import dev.cleave.wire.Formats;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class OutboxTest {
    private final TestCluster cluster = new TestCluster(3);
    private final long onHome = cluster.keyOn("home");
    private final long sender = cluster.keyOn("n2");
    private final long target = cluster.keyOn("n3");

    @BeforeAll
    void createSchema() {
        cluster.run("""
                CREATE ROLE alice LOGIN PASSWORD 'pw'; CREATE ROLE bob LOGIN PASSWORD 'pw'; CREATE ROLE clerk;
                CREATE TABLE account (id bigint PRIMARY KEY, balance int NOT NULL, closed boolean NOT NULL DEFAULT false);
                CREATE TABLE entry (id bigint, n int, note text, PRIMARY KEY (id, n));
                CREATE TABLE plain (note text);
                CREATE TABLE rate (name text PRIMARY KEY);
                CREATE TABLE other (id uuid PRIMARY KEY);
                GRANT ALL ON account, entry TO alice, bob, clerk;
                CALL cleave.shard_table('account', 'id', 'tenant');
                CALL cleave.shard_table('entry', 'id', 'tenant');
                CALL cleave.replicate_table('rate');
                CALL cleave.create_keyspace('pair', 'text, date', 'hash')""", "CALL cleave.shard_table('other', 'id')", "CALL cleave.rebalance()", """
                INSERT INTO account SELECT g, 100 FROM generate_series(1, 100) g;
                CREATE FUNCTION enter(k bigint, what text) RETURNS void LANGUAGE sql
                  AS 'INSERT INTO entry SELECT k, count(*) + 1, what FROM entry WHERE id = k';
                CREATE FUNCTION note(k bigint, p jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                  IF (SELECT closed FROM account WHERE id = k) THEN RAISE 'account % is closed', k; END IF;
                  PERFORM enter(k, p #>> '{}');
                END $$""");
    }

    @AfterEach
    void reset() {
        awaitDelivery();
        cluster.run("DELETE FROM entry", "UPDATE account SET closed = false WHERE closed");
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @Test
    void aMessageIsRecordedOnTheTransactionsNodeAndCountsOnlyIfThatCommits() {
        try (Wire wire = cluster.connect()) {
            wire.rows("BEGIN; UPDATE account SET balance = 1 WHERE id = " + sender);
            assertThat(wire.value(send(target, "lost"))).startsWith("n2:");
            wire.rows("ROLLBACK; BEGIN; UPDATE account SET balance = 1 WHERE id = " + sender);
            wire.rows("SAVEPOINT s; " + send(target, "undone") + "; ROLLBACK TO s");
            wire.run("SELECT cleave.send('tenant', $1, 'note', $2)", Formats.TEXT, "" + target, "\"it's ü\"");
            assertThat(wire.sync().answers()).anyMatch(line -> line.contains("n2:"));
            for (String idle : List.of("home", "n3")) {
                assertThat(
                                cluster.node(idle)
                                        .value(
                                                "SELECT count(*) FROM pg_locks WHERE relation = 'cleave.message'::regclass AND mode <> 'AccessShareLock'"))
                        .isEqualTo("0");
            }
            wire.rows("COMMIT");
        }
        assertThat(notes(target)).containsExactly("it's ü");
    }

    @Test
    void triggersRoutedFunctionsScattersAndMessagesSend() {
        cluster.run("""
                CREATE TABLE sale (id bigint, buyer bigint);
                CALL cleave.shard_table('sale', 'id', 'tenant');
                CREATE FUNCTION forward(p json) RETURNS text LANGUAGE sql
                  AS $$ SELECT cleave.send('tenant', p ->> 'to', 'note', '"forwarded"') $$;
                CREATE FUNCTION sold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                  PERFORM cleave.send('tenant', NEW.buyer, 'note', '"trigger"'); RETURN NULL; END $$;
                CREATE TRIGGER sold AFTER INSERT ON sale FOR EACH ROW EXECUTE FUNCTION sold();
                CREATE FUNCTION pay(payer bigint, payee bigint) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                  UPDATE account SET balance = 2 WHERE id = payer;
                  PERFORM cleave.send('tenant', payee, 'note', '"routed"'); END $$;
                CALL cleave.route_function('pay', 'payer', 'tenant')""");
        cluster.run(
                "INSERT INTO sale VALUES (%d, %3$d), (%d, %3$d)".formatted(sender, onHome, target),
                "SELECT pay(%d, %d)".formatted(sender, target),
                "SELECT cleave.send('pair', '{DE,2026-01-01}', 'forward', '{\"to\": %d}')".formatted(target),
                "SELECT cleave.send('tenant', %d, 'note', '\"scatter\"') FROM account WHERE id <= 20"
                        .formatted(sender));
        assertThat(notes(target)).containsExactlyInAnyOrder("trigger", "trigger", "routed", "forwarded");
        assertThat(notes(sender)).hasSize(20);
    }

    @Test
    void twoRoutersDeliverEachMessageOnceAndInOrder() {
        int count = Integer.getInteger("samples", 60);
        try (TestRouter second = cluster.newRouter(UnaryOperator.identity());
                Wire one = cluster.connect();
                Wire other = second.connect()) {
            for (int i = 0; i < count; i++) {
                (i % 3 == 0 ? one : other).rows(sendFrom(sender, "'tenant', %d, 'note', '%d'".formatted(target, i)));
            }
        }
        assertThat(notes(target))
                .isEqualTo(IntStream.range(0, count).mapToObj(Integer::toString).toList());
    }

    @Test
    void aFailedMessageHoldsItsQueueUntilItIsRetriedOrDropped() {
        cluster.run("UPDATE account SET closed = true WHERE id = " + target);
        cluster.run("BEGIN; " + failing("first") + "; " + failing("second") + "; " + failing("third") + "; COMMIT");
        String first = awaitFailure();
        assertThat(cluster.run(
                        "SELECT concat_ws(' ', state, key, function, payload, attempts, error) FROM cleave.outbox"))
                .containsExactly(
                        "failed %1$d public.note \"first\" 2 P0001 account %1$d is closed".formatted(target),
                        "waiting %d public.note \"second\" 0".formatted(target),
                        "waiting %d public.note \"third\" 0".formatted(target));
        cluster.run(sendFrom(sender, "'tenant', %d, 'note', '1'".formatted(onHome)));
        eventually("other queues go on", () -> !cluster.run("TABLE entry").isEmpty());

        cluster.run("SELECT cleave.drop_message('" + first + "')");
        awaitFailure();
        cluster.run(
                "UPDATE account SET closed = false WHERE closed",
                "SELECT cleave.retry_message(id) FROM cleave.outbox WHERE state = 'failed'");
        assertThat(notes(target)).containsExactly("second", "third");
        assertFails("SELECT cleave.retry_message('" + first + "')", "42704");
        assertFails("SELECT cleave.drop_message('n2:1')", "22023");
    }

    @Test
    void aNodeThatIsDownUsesNoAttemptsAndHoldsUpNoOther() {
        cluster.node("n3").crash();
        try {
            cluster.run(
                    sendFrom(sender, "'tenant', %d, 'note', '1', attempts => 1".formatted(target)),
                    sendFrom(sender, "'tenant', %d, 'note', '2'".formatted(onHome)));
            eventually(
                    "only one message is left",
                    () -> cluster.run("SELECT concat_ws(' ', node, state, attempts) FROM cleave.outbox")
                            .equals(List.of("n2 retrying 0", "n3 unlisted")));
        } finally {
            cluster.node("n3").start();
        }
        assertThat(notes(target)).containsExactly("1");
    }

    @Test
    void aCompensationRunsAtItsOwnKeyAndFreesTheQueue() {
        cluster.run("UPDATE account SET closed = true WHERE id = " + target);
        String saga = "'tenant', %d, 'note', '%%d', on_failure => 'note', on_failure_key => %d, attempts => 1"
                .formatted(target, sender);
        cluster.run(sendFrom(sender, saga.formatted(1)), sendFrom(sender, saga.formatted(2)));
        assertThat(notes(sender)).containsExactly("1", "2");
        assertThat(notes(target)).isEmpty();
    }

    @Test
    void aFunctionGetsWhatARoutedOneGetsAndNoMore() {
        cluster.run("""
                CREATE FUNCTION to_plain(p jsonb) RETURNS void LANGUAGE sql AS 'INSERT INTO plain VALUES (1)';
                CREATE FUNCTION to_other(p jsonb) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM other';
                CREATE FUNCTION to_copies(p jsonb) RETURNS void LANGUAGE sql AS $$ INSERT INTO rate VALUES ('new') $$;
                CREATE FUNCTION announce(p jsonb) RETURNS void LANGUAGE sql AS $$ SELECT pg_notify('news', 'done') $$;
                CREATE FUNCTION marking(k bigint, p jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                  PERFORM enter(k, concat('saw ', current_setting('app.mark', true)));
                  PERFORM set_config('app.mark', 'mine', true); END $$""");
        for (String function : List.of("to_plain", "to_other")) {
            cluster.run("SELECT cleave.send('tenant', %d, '%s', NULL, attempts => 1)".formatted(target, function));
            String id = awaitFailure();
            assertThat(cluster.run("SELECT error FROM cleave.outbox").get(0))
                    .startsWith("0A000")
                    .contains(function.substring(3));
            cluster.run("SELECT cleave.drop_message('" + id + "')");
        }
        try (Wire listener = cluster.connect()) {
            listener.rows("LISTEN news");
            cluster.run(sendFrom(sender, "'tenant', %d, 'announce', NULL".formatted(target)));
            assertThat(new String(listener.receive().body(), UTF_8)).endsWith("news\0done\0");
        }
        cluster.run(
                sendFrom(sender, "'tenant', %d, 'to_copies', NULL".formatted(onHome)),
                "SELECT cleave.send('tenant', %d, 'marking', NULL) FROM generate_series(1, 20)".formatted(target));
        assertThat(notes(target)).hasSize(20).containsOnly("saw ");
        assertThat(cluster.node("n3").value("TABLE rate")).isEqualTo("new");
    }

    @Test
    void aFunctionsRowsReachTheirGlobalIndex() {
        cluster.run("""
                CREATE TABLE member (id bigint, email text UNIQUE); CALL cleave.shard_table('member', 'id', 'tenant');
                CREATE FUNCTION enlist(k bigint, p jsonb) RETURNS void LANGUAGE sql AS 'INSERT INTO member VALUES (k, p)'""");
        cluster.run("SELECT cleave.send('tenant', %d, 'enlist', '1')".formatted(target));
        awaitDelivery();
        assertFails("INSERT INTO member VALUES (%d, '1')".formatted(sender), "23505");
    }

    @Test
    void aFunctionRunsAsItsSenderUnderThatSearchPath() {
        cluster.run("""
                GRANT clerk TO alice; CREATE SCHEMA desk AUTHORIZATION clerk;
                CREATE FUNCTION desk.who(k bigint, p jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                  PERFORM enter(k, concat_ws(' ', current_user, current_schema, pg_has_role(session_user, 'alice', 'MEMBER'),
                    pg_has_role(session_user, 'cleave_admin', 'MEMBER'), has_table_privilege(session_user, 'cleave.message', 'SELECT')));
                END $$""");
        try (Wire alice = as("alice")) {
            alice.rows("SET ROLE clerk; SET search_path = desk, public");
            alice.rows("SELECT cleave.send('tenant', %d, 'who', NULL)".formatted(onHome));
        }
        assertThat(notes(onHome)).containsExactly("clerk desk f f f");
        assertThat(cluster.run("SELECT * FROM cleave.verify()")).isEmpty();
    }

    @Test
    void aRoleSeesAndTouchesOnlyItsOwnMessages() {
        cluster.run("""
                CREATE FUNCTION private(p jsonb) RETURNS int RETURN 1; REVOKE ALL ON FUNCTION private FROM PUBLIC""", "UPDATE account SET closed = true WHERE id = " + target);
        try (Wire alice = as("alice");
                Wire bob = as("bob")) {
            alice.rows("SELECT cleave.send('tenant', %d, 'note', '7', attempts => 1)".formatted(target));
            String id = awaitFailure();
            assertThat(alice.rows("SELECT payload FROM cleave.outbox")).containsExactly("7");
            assertThat(bob.rows("TABLE cleave.outbox")).isEmpty();
            for (String sql : List.of(
                    "TABLE cleave.message",
                    "SELECT cleave.drop_message('" + id + "')",
                    "SELECT cleave.send('tenant', 1, 'private', NULL)")) {
                assertFails(bob, sql, "42501");
            }
            cluster.run("UPDATE account SET closed = false WHERE closed");
            bob.rows(send(target, "not held up"));
            eventually(
                    "another role's queue goes on",
                    () -> !cluster.run("TABLE entry").isEmpty());
            cluster.run("SELECT cleave.drop_message('" + id + "')");
        }
    }

    @Test
    void noRoleSendsInAnothersName() {
        try (Wire bob = as("bob")) {
            assertFails(bob, "INSERT INTO cleave.sending (sender) VALUES ('alice')", "23514");
            bob.rows("CREATE TEMP VIEW mask AS TABLE cleave.sending; ALTER VIEW mask ALTER sender SET DEFAULT 'alice'");
            assertFails(bob, "INSERT INTO mask (id) VALUES (gen_random_uuid())", "23514");
        }
    }

    @Test
    void aCourierIsNoWayInAndItsTroubleUsesNoAttempt() {
        String sending =
                "BEGIN; SET LOCAL ROLE runner; SELECT cleave.send('tenant', %d, 'note', '1', attempts => 1); COMMIT";
        cluster.run("CREATE ROLE runner IN ROLE clerk", sending.formatted(onHome));
        awaitDelivery();
        String courier = cluster.node("home").value("SELECT cleave.courier_of('runner')");
        for (String node : List.of("home", "n3")) {
            cluster.node(node).run("ALTER ROLE " + courier + " PASSWORD 'pw'");
        }
        assertThatThrownBy(() -> as("" + courier).close()).hasMessageContaining("password authentication failed");
        cluster.run(sending.formatted(target));
        assertThat(notes(target)).containsExactly("1");
    }

    @Test
    void aSessionThatSkipsTriggersStillSends() {
        cluster.run("SET session_replication_role = replica; " + send(target, "kept") + "; RESET ALL");
        assertThat(notes(target)).containsExactly("kept");
    }

    @Test
    void aQueueOutlastsItsRolesName() {
        cluster.run("CREATE ROLE miss IN ROLE clerk", "UPDATE account SET closed = true WHERE id = " + target);
        cluster.run("BEGIN; SET LOCAL ROLE miss; " + failing("1") + "; COMMIT");
        String first = awaitFailure();
        cluster.run("ALTER ROLE miss RENAME TO \"Mrs O'Neil\"", "UPDATE account SET closed = false WHERE closed");
        cluster.run("BEGIN; SET LOCAL ROLE \"Mrs O'Neil\"; %s; %s; COMMIT"
                .formatted(failing("2"), sendFrom(sender, "'tenant', %d, 'note', '0'".formatted(onHome))));
        eventually("a later message has gone", () -> !cluster.run("TABLE entry").isEmpty());
        cluster.run("SELECT cleave.retry_message('" + first + "')");
        assertThat(notes(target)).containsExactly("1", "2");
        assertThat(cluster.run("SELECT count(*) FROM pg_auth_members WHERE roleid = '\"Mrs O''Neil\"'::regrole"))
                .containsExactly("1");
    }

    @Test
    void theMessagesOfADroppedRoleFail() {
        cluster.run("CREATE ROLE temp IN ROLE clerk", "UPDATE account SET closed = true WHERE id = " + target);
        cluster.run("BEGIN; SET LOCAL ROLE temp; " + failing("1") + "; COMMIT");
        String id = awaitFailure();
        cluster.run(
                "DROP ROLE temp", "CREATE ROLE temp IN ROLE clerk", "UPDATE account SET closed = false WHERE closed");
        cluster.run("SELECT cleave.retry_message('" + id + "')");
        awaitFailure();
        assertThat(cluster.run("SELECT error FROM cleave.outbox"))
                .containsExactly("42704 cleave: the role that sent the message has been dropped");
        cluster.run("SELECT cleave.drop_message('" + id + "')");
        assertThat(notes(target)).isEmpty();
    }

    @Test
    void orderOutlastsAReshape() {
        String sending = "UPDATE payer SET n = 1 RETURNING cleave.send('tenant', %d, 'note', '%%d', attempts => 1)"
                .formatted(target);
        cluster.run(
                "CREATE TABLE payer (k bigint, other bigint, n int); CALL cleave.shard_table('payer', 'k', 'tenant')",
                "INSERT INTO payer VALUES (%d, %d)".formatted(sender, onHome),
                "UPDATE account SET closed = true WHERE id = " + target,
                sending.formatted(1));
        String first = awaitFailure();
        cluster.run(
                "UPDATE account SET closed = false WHERE closed",
                "CALL cleave.reshard_table('payer', 'other', 'tenant')",
                sending.formatted(2));
        eventually(
                "the second waits",
                () -> cluster.run("SELECT node FROM cleave.outbox WHERE error LIKE '%earlier message'")
                        .equals(List.of("home")));
        cluster.run("SELECT cleave.retry_message('" + first + "')");
        assertThat(notes(target)).containsExactly("1", "2");
    }

    @Test
    void badArgumentsAreRefusedAtOnce() {
        assertFails("SELECT cleave.send('nowhere', 1, 'note', NULL)", "42704");
        assertFails("SELECT cleave.send('tenant', 'x', 'note', NULL)", "22P02");
        assertFails("SELECT cleave.send('tenant', NULL, 'note', NULL)", "22023");
        assertFails("SELECT cleave.send('pair', '{DE}', 'note', NULL)", "22023");
        assertFails("SELECT cleave.send('pair', '{DE,2026-01-01}', 'note', NULL)", "42809");
        assertFails("SELECT cleave.send('tenant', 1, 'missing', NULL)", "42883");
        assertFails("SELECT cleave.send('tenant', 1, 'enter', NULL)", "42809");
        assertFails("SELECT cleave.send('tenant', 1, NULL, NULL)", "42809");
        assertFails("SELECT cleave.send('tenant', 1, 'note', NULL, on_failure => 'note')", "22023");
        assertFails("SELECT cleave.send('tenant', 1, 'note', NULL, attempts => 0)", "22023");
        assertFails("SELECT cleave.send('tenant', 1, 'note', to_jsonb(repeat('x', 300000)))", "54000");
    }

    /** It takes n2 out of the cluster, so it comes last. */
    @Test
    @Order(Integer.MAX_VALUE)
    void orderOutlastsMovesOfBothKeysAndANodeLeavesOnlyWithoutMessages() {
        cluster.run("UPDATE account SET closed = true WHERE id = " + target, "BEGIN; " + failing("1") + "; COMMIT");
        String first = awaitFailure();
        cluster.run("UPDATE account SET closed = false WHERE closed");
        assertFails("CALL cleave.drain_node('n2')", "55006");
        assertFails("CALL cleave.remove_node('n2')", "55006");

        cluster.run(sendFrom(sender, "'tenant', %d, 'note', '2'".formatted(target)));
        String elsewhere = cluster.run("SELECT cleave.node_of('tenant', %d)".formatted(sender))
                        .get(0)
                        .equals("home")
                ? "n3"
                : "home";
        cluster.run(
                "CALL cleave.isolate_key('tenant', %d, '%s')".formatted(sender, elsewhere),
                sendFrom(sender, "'tenant', %d, 'note', '3'".formatted(target)),
                "CALL cleave.isolate_key('tenant', %d, 'home')".formatted(target));
        eventually(
                "both wait",
                () -> cluster.run("SELECT count(*) FROM cleave.outbox WHERE error LIKE '%earlier message'")
                        .equals(List.of("2")));
        cluster.run("SELECT cleave.retry_message('" + first + "')", "CALL cleave.remove_node('n2')");
        assertThat(notes(target)).containsExactly("1", "2", "3");
        assertThatThrownBy(() -> cluster.node("n2").run(send(target, "late"))).hasMessageContaining("has been removed");
    }

    private static String send(long key, String note) {
        return "SELECT cleave.send('tenant', %d, 'note', '\"%s\"')".formatted(key, note);
    }

    private static String sendFrom(long key, String arguments) {
        return "UPDATE account SET balance = balance WHERE id = %d RETURNING cleave.send(%s)".formatted(key, arguments);
    }

    private String failing(String note) {
        return sendFrom(sender, "'tenant', %d, 'note', '\"%s\"', attempts => 2".formatted(target, note));
    }

    private List<String> notes(long key) {
        awaitDelivery();
        return cluster.run("SELECT note FROM entry WHERE id = %d ORDER BY n".formatted(key));
    }

    /** A message may send another to a node that has just been asked, so all are asked twice. */
    private void awaitDelivery() {
        eventually("the outbox is empty", () -> {
            List<String> failed = cluster.run("SELECT error FROM cleave.outbox WHERE state = 'failed'");
            assertThat(failed).isEmpty();
            return cluster.run("TABLE cleave.outbox").isEmpty();
        });
    }

    private String awaitFailure() {
        String query = "SELECT id FROM cleave.outbox WHERE state = 'failed'";
        eventually("a message fails", () -> !cluster.run(query).isEmpty());
        return cluster.run(query).get(0);
    }

    private Wire as(String role) {
        NodeUrl url = cluster.url();
        return Wire.connect(NodeUrl.of("127.0.0.1", url.hosts().get(0).getPort(), role, "pw", url.database()));
    }

    private void assertFails(String sql, String state) {
        try (Wire wire = cluster.connect()) {
            assertFails(wire, sql, state);
        }
    }

    private static void assertFails(Wire wire, String sql, String state) {
        assertThatThrownBy(() -> wire.rows(sql))
                .as(sql)
                .isInstanceOfSatisfying(
                        SqlError.class,
                        error ->
                                assertThat(error.state()).as(error.getMessage()).isEqualTo(state));
    }
}
