package dev.cleave.torture;

import dev.cleave.node.NodeSql;
import dev.cleave.torture.Anomaly.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Money goes between accounts that start empty, so every way of adding them all up must come to nothing. */
final class Bank implements Workload {
    private static final int ACCOUNTS = 60;
    private static final String SUM = "SELECT sum(balance), count(*) FROM accounts";
    private static final String SUM_IN_STEPS = """
            SELECT (SELECT sum(balance) FROM accounts WHERE id % 2 = 0) + sum(b.balance), 2 * count(*)
            FROM accounts a JOIN accounts b ON b.id = a.id + 1 WHERE a.id % 2 = 0""";

    private final Writes transfers = new Writes();
    private final Queue<Anomaly> wrongSums = new ConcurrentLinkedQueue<>();

    @Override
    public List<String> setUp() {
        return List.of(
                "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL)",
                "CREATE TABLE entries (account int REFERENCES accounts, transfer bigint, amount bigint)",
                "CREATE INDEX ON entries (transfer)",
                "CREATE TABLE audits (account int, total bigint, accounts bigint, id serial, PRIMARY KEY (account, id))",
                "CALL cleave.create_keyspace('account', 'int', 'hash')",
                "CALL cleave.shard_table('accounts', 'id', 'account')",
                "CALL cleave.shard_table('entries', 'account', 'account')",
                "CALL cleave.shard_table('audits', 'account', 'account')",
                "INSERT INTO accounts SELECT id, 0 FROM generate_series(0, %d) id".formatted(ACCOUNTS - 1));
    }

    @Override
    public void step(Client client) {
        List<List<String>> sums = new ArrayList<>();
        Runnable sum = () -> sums.addAll(client.rows(SUM));
        Operation operation =
                switch (client.random().nextInt(12)) {
                    case 0, 1 -> client.run("sum", sum);
                    case 2 -> client.run("sum in steps", () -> sums.addAll(client.rows(SUM_IN_STEPS)));
                    case 3 ->
                        client.transact("sum, repeatable read", "REPEATABLE READ", () -> {
                            int account = client.random().nextInt(ACCOUNTS);
                            sums.addAll(client.rows(SUM + " WHERE id = ?", account));
                            sums.addAll(client.rows(SUM + " WHERE id <> ?", account));
                        });
                    case 4 ->
                        client.run(
                                "sum into a table",
                                () -> sums.addAll(client.rows(
                                        "INSERT INTO audits SELECT ?, sum(balance), count(*) FROM accounts RETURNING total, accounts",
                                        client.random().nextInt(ACCOUNTS))));
                    case 5 -> transfer(client, "transfer, then sum", "READ COMMITTED", sum);
                    case 6 -> transfer(client, "transfer, repeatable read", "REPEATABLE READ", () -> {});
                    default -> transfer(client, "transfer", "READ COMMITTED", () -> {});
                };
        if (operation.isAcknowledged() && !sums.isEmpty() && (total(sums, 0) != 0 || total(sums, 1) != ACCOUNTS)) {
            wrongSums.add(new Anomaly(
                    Kind.TORN, "%s saw %d in %d accounts".formatted(operation, total(sums, 0), total(sums, 1))));
        }
    }

    @Override
    public List<Anomaly> check(NodeSql router) {
        List<Anomaly> anomalies = new ArrayList<>(wrongSums);
        anomalies.addAll(
                WriteChecker.check(transfers.all(), Writes.marks(router, "SELECT account, transfer FROM entries")));
        router.rows("""
                SELECT id, balance, coalesce(sum(amount), 0) FROM accounts LEFT JOIN entries ON account = id
                GROUP BY id HAVING balance <> coalesce(sum(amount), 0)""")
                .forEach(row -> anomalies.add(new Anomaly(
                        Kind.TORN, "account %s ends with %s, and its entries come to %s".formatted(row.toArray()))));
        return anomalies;
    }

    /** The accounts come in any order, so some transfers deadlock. */
    private Operation transfer(Client client, String kind, String isolation, Runnable beforeCommit) {
        long id = transfers.newId();
        List<Integer> accounts = client.pick(2, ACCOUNTS);
        long amount = client.random().nextLong(1, 1000);
        Operation operation = client.transact(kind, isolation, () -> {
            book(client, accounts.get(0), id, -amount);
            book(client, accounts.get(1), id, amount);
            beforeCommit.run();
        });
        transfers.add(id, accounts, operation);
        return operation;
    }

    private static void book(Client client, int account, long transfer, long amount) {
        client.rows("UPDATE accounts SET balance = balance + ? WHERE id = ?", amount, account);
        client.rows("INSERT INTO entries VALUES (?, ?, ?)", account, transfer, amount);
    }

    private static long total(List<List<String>> rows, int column) {
        return rows.stream()
                .mapToLong(row -> row.get(column) == null ? 0 : Long.parseLong(row.get(column)))
                .sum();
    }
}
