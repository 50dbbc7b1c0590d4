package dev.cleave.benchmark;

import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/** Accounts on three nodes, and what clients do with them. */
final class Bank {
    private static final int ACCOUNTS = 500;

    private Bank() {}

    static void create(NodeUrl url) {
        try (AdminConnection db = AdminConnection.open(url)) {
            List.of(
                            "CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL)",
                            "CREATE TABLE ledger (account bigint, transfer bigint, amount bigint, PRIMARY KEY (account, transfer))",
                            "CALL cleave.create_keyspace('account', 'bigint', 'hash')",
                            "CALL cleave.shard_table('accounts', 'id', 'account')",
                            "CALL cleave.shard_table('ledger', 'account', 'account')",
                            "CALL cleave.rebalance()",
                            "INSERT INTO accounts SELECT id, 0 FROM generate_series(1, %d) id".formatted(ACCOUNTS))
                    .forEach(db::run);
        }
    }

    static List<Long> accountsOn(NodeUrl url, String node) {
        try (AdminConnection db = AdminConnection.open(url)) {
            String sql = "SELECT id FROM generate_series(1, %d) id WHERE cleave.node_of('account', id) = '%s'";
            return db.rows(sql.formatted(ACCOUNTS, node)).stream()
                    .map(row -> Long.valueOf(Objects.requireNonNull(row.get(0))))
                    .toList();
        }
    }

    static void transfer(Connection db) throws SQLException {
        long from = ThreadLocalRandom.current().nextLong(ACCOUNTS);
        transfer(db, from + 1, (from + ThreadLocalRandom.current().nextLong(1, ACCOUNTS)) % ACCOUNTS + 1);
    }

    static void transfer(Connection db, long one, long another) throws SQLException {
        long transfer = ThreadLocalRandom.current().nextLong();
        db.setAutoCommit(false);
        book(db, Math.min(one, another), transfer, 1);
        book(db, Math.max(one, another), transfer, -1);
        db.commit();
    }

    /** Zero, unless the read is torn. */
    static long total(Connection db) throws SQLException {
        try (PreparedStatement sum = db.prepareStatement("SELECT count(*), sum(balance) FROM accounts");
                ResultSet row = sum.executeQuery()) {
            row.next();
            return row.getLong(2);
        }
    }

    /** About the least that a read of all nodes can be. */
    static void findRich(Connection db) throws SQLException {
        try (PreparedStatement find = db.prepareStatement("SELECT id FROM accounts WHERE balance > 1000000")) {
            find.executeQuery().close();
        }
    }

    private static void book(Connection db, long account, long transfer, long amount) throws SQLException {
        try (PreparedStatement update = db.prepareStatement("UPDATE accounts SET balance = balance + ? WHERE id = ?");
                PreparedStatement insert = db.prepareStatement("INSERT INTO ledger VALUES (?, ?, ?)")) {
            update.setLong(1, amount);
            update.setLong(2, account);
            update.executeUpdate();
            insert.setLong(1, account);
            insert.setLong(2, transfer);
            insert.setLong(3, amount);
            insert.executeUpdate();
        }
    }
}
