package dev.cleave.benchmark;

import static java.util.Objects.requireNonNull;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Measures one transfer between two nodes both ways: with a commit across them, and through the outbox. */
@Command(name = "transfers")
final class Transfers implements Callable<Integer> {
    private static final Duration SPELL = Duration.ofSeconds(1);
    private static final int LAG_SAMPLES = 200;

    private static final String DEBIT = "UPDATE accounts SET balance = balance - 1 WHERE id = ?";
    private static final String CREDIT = "UPDATE accounts SET balance = balance + 1 WHERE id = ?";
    private static final String SEND = "SELECT cleave.send('account', ?, 'credit', '1')";

    @Option(names = "--rounds", description = "Timed spells of each side, once the JVM is warm.")
    int rounds = 8;

    private final ExecutorService threads = Executors.newCachedThreadPool();

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException, SQLException {
        if (rounds < 1) {
            System.err.println("The rounds must be positive.");
            return 2;
        }
        try (Testbed testbed = Testbed.temporary(3);
                AdminConnection db = AdminConnection.open(testbed.cleave)) {
            Bank.create(testbed.cleave);
            db.run("""
                    CREATE FUNCTION credit(account bigint, amount jsonb) RETURNS void LANGUAGE plpgsql
                    AS 'BEGIN UPDATE accounts SET balance = balance + amount::int WHERE id = account; END'""");
            List<Long> payers = Bank.accountsOn(testbed.cleave, "n2");
            List<Long> payees = Bank.accountsOn(testbed.cleave, "n3");
            System.out.println("transfers a second   two-phase    sent  ratio  delivered  ratio");
            for (int clients : List.of(1, 6)) {
                compare(testbed.cleave, db, clients, payers, payees);
            }
            lag(testbed.cleave, db, payers.get(0), payees.get(0));
            return 0;
        } finally {
            threads.shutdown();
        }
    }

    /** "Delivered" also counts the time that the relay needs after each spell. */
    private void compare(NodeUrl router, AdminConnection db, int clients, List<Long> payers, List<Long> payees)
            throws InterruptedException, ExecutionException {
        try (Load direct = new Load(List.of(router), clients, (c, i) -> pay(c, payers.get(i), CREDIT, payees.get(i)));
                Load sent = new Load(List.of(router), clients, (c, i) -> pay(c, payers.get(i), SEND, payees.get(i)))) {
            long overtime = 0;
            for (int round = -rounds / 2; round < rounds; round++) {
                for (Load load : List.of(direct, sent)) {
                    for (Future<Boolean> client : threads.invokeAll(load.spell(SPELL, round >= 0))) {
                        client.get();
                    }
                }
                long start = System.nanoTime();
                while (!"0".equals(db.value("SELECT sum(balance) FROM accounts"))) {
                    Thread.sleep(5);
                }
                overtime += round >= 0 ? System.nanoTime() - start : 0;
            }
            double delivered = sent.perSecond() / (1 + (double) overtime / (rounds * SPELL.toNanos()));
            System.out.printf(
                    "clients: %-11d %9.0f %7.0f %6.2f %10.0f %6.2f%n",
                    clients,
                    direct.perSecond(),
                    sent.perSecond(),
                    sent.perSecond() / direct.perSecond(),
                    delivered,
                    delivered / direct.perSecond());
        }
    }

    /** From the sender's commit until another client reads the credit, one message at a time. */
    private static void lag(NodeUrl router, AdminConnection reader, long payer, long payee)
            throws SQLException, InterruptedException {
        String query = "SELECT balance FROM accounts WHERE id = " + payee;
        double[] millis = new double[LAG_SAMPLES];
        try (AdminConnection sender = AdminConnection.open(router)) {
            for (int i = 0; i < LAG_SAMPLES; i++) {
                String before = requireNonNull(reader.value(query));
                pay(sender.jdbc(), payer, SEND, payee);
                long start = System.nanoTime();
                while (before.equals(reader.value(query))) {
                    Thread.sleep(1);
                }
                millis[i] = (System.nanoTime() - start) / 1e6;
                Thread.sleep(20);
            }
        }
        Arrays.sort(millis);
        System.out.printf(
                "lag: median %.1f ms, 99th percentile %.1f ms%n",
                millis[LAG_SAMPLES / 2], millis[LAG_SAMPLES * 99 / 100 - 1]);
    }

    private static void pay(Connection db, long payer, String second, long payee) throws SQLException {
        db.setAutoCommit(false);
        run(db, DEBIT, payer);
        run(db, second, payee);
        db.commit();
    }

    private static void run(Connection db, String sql, long account) throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql)) {
            statement.setLong(1, account);
            statement.execute();
        }
    }
}
