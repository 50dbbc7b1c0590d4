package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;

import dev.cleave.catalog.Catalog;
import dev.cleave.error.SqlError;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import dev.cleave.transaction.JointTransaction;
import dev.cleave.transaction.Transaction;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Cleave's own transactions over several nodes, one after another on the same administrator's connections. Home decides
 * each, and recovery finishes what a failure leaves prepared.
 */
final class AdminTransaction implements ClusterSql, AutoCloseable {
    private static final String SET_UP = "SET search_path = pg_catalog, pg_temp; SET jit = off;"
            + " SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '30s'";

    private final Catalog catalog;
    private final Consumer<String> notices;
    private final Map<String, AdminConnection> connections = new HashMap<>();
    private final Set<String> joined = new LinkedHashSet<>();

    AdminTransaction(Catalog catalog, Consumer<String> notices) {
        this.catalog = catalog;
        this.notices = notices;
    }

    @Override
    public NodeSql on(String node) {
        NodeSql connection = connection(node);
        if (joined.add(node)) {
            connection.run("BEGIN");
        }
        return connection;
    }

    @Override
    public void notice(String message) {
        notices.accept(message);
    }

    void commit() {
        NodeSql home = on(HOME);
        List<String> others = joined.stream().filter(node -> !node.equals(HOME)).toList();
        if (others.isEmpty()) {
            decide(() -> home.run("COMMIT"));
        } else {
            JointTransaction joint = new JointTransaction(catalog.current().id(), others, this::connection);
            joint.prepare();
            decide(joint::decide);
            orDisconnect(joint::finish);
        }
        joined.clear();
    }

    void rollBack() {
        orDisconnect(() -> joined.forEach(node -> connection(node).run("ROLLBACK")));
        joined.clear();
    }

    @Override
    public void close() {
        connections.values().forEach(AdminConnection::close);
        connections.clear();
    }

    private static void decide(Runnable commit) {
        try {
            commit.run();
        } catch (SqlError e) {
            throw e.state().matches("08...|57P..") ? Transaction.unknownOutcome(HOME, e) : e;
        }
    }

    /** The end of the connections, with recovery, has the same effect as the ending that failed. */
    private void orDisconnect(Runnable ending) {
        try {
            ending.run();
        } catch (SqlError e) {
            close();
        }
    }

    private NodeSql connection(String node) {
        AdminConnection connection = connections.get(node);
        if (connection == null) {
            connection = AdminConnection.open(catalog.url(node));
            connections.put(node, connection);
            connection.run(SET_UP);
        }
        return connection;
    }
}
