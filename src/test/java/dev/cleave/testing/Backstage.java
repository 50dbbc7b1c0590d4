package dev.cleave.testing;

import static dev.cleave.model.Cluster.HOME;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.cleave.admin.Administration;
import dev.cleave.capture.Replication;
import dev.cleave.capture.SchemaChange;
import dev.cleave.catalog.Catalog;
import dev.cleave.error.SqlError;
import dev.cleave.execute.Routines;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import dev.cleave.node.NodeUrl;
import dev.cleave.sql.Quote;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A cluster without a router. A test makes the router's calls itself, and so decides where each statement runs and when
 * each node commits.
 */
public final class Backstage implements AutoCloseable {
    private static final Pattern ROUTINE = Pattern.compile("cleave\\.(\\w+(?=\\()|rebalance_plan)");

    private final Map<String, Server> servers = new LinkedHashMap<>();
    private final List<String> notices = new ArrayList<>();
    private final Catalog catalog;
    private final Administration administration;

    /** The nodes are named home, n2, n3 and so on. */
    public Backstage(int nodes) {
        servers.put(HOME, Servers.start());
        catalog = Catalog.open(node(HOME).url());
        administration = new Administration(catalog);
        while (servers.size() < nodes) {
            add(Servers.start(), "");
        }
    }

    /** The options are further arguments of add_node, each after a comma. */
    public void add(Server server, String options) {
        String name = "n" + (servers.size() + 1);
        call("CALL cleave.add_node('%s', %s%s)"
                .formatted(name, Quote.literal(server.url().textWithPassword()), options));
        servers.put(name, server);
    }

    public Server node(String name) {
        return servers.get(name);
    }

    public Catalog catalog() {
        return catalog;
    }

    public List<String> notices() {
        return notices;
    }

    /** A role with the same password as the superuser. */
    public void createRole(String name, String options) {
        ddl("CREATE ROLE %s LOGIN PASSWORD '%s' %s".formatted(name, Servers.PASSWORD, options));
    }

    public Transaction begin(String role) {
        return new Transaction(role);
    }

    public void as(String role, Consumer<Transaction> work) {
        try (Transaction transaction = begin(role)) {
            work.accept(transaction);
            transaction.commit();
        }
    }

    public void ddl(String sql) {
        as("postgres", transaction -> transaction.ddl(sql));
    }

    /** Each in a transaction of its own. */
    public void call(String... calls) {
        for (String call : calls) {
            as("postgres", transaction -> transaction.call(call));
        }
    }

    public void write(String sql) {
        as("postgres", transaction -> transaction.write(sql));
    }

    /** A query on home, which may call Cleave's functions. Each row is its values with "|" between. */
    public List<String> query(String sql) {
        try (Transaction transaction = begin("postgres")) {
            return transaction.query(sql);
        }
    }

    /** The value of a query on each node. */
    public List<String> everywhere(String sql) {
        return servers.values().stream().map(server -> server.value(sql)).toList();
    }

    public static SqlError errorOf(Runnable work) {
        SqlError error = catchThrowableOfType(SqlError.class, work::run);
        if (error == null) {
            throw new AssertionError("it did not fail");
        }
        return error;
    }

    @Override
    public void close() {
        administration.close();
        catalog.close();
        servers.values().forEach(Server::close);
    }

    /** Closing it rolls back what has not been committed. */
    public final class Transaction implements ClusterSql, AutoCloseable {
        private final Map<String, AdminConnection> connections = new LinkedHashMap<>();
        private final SchemaChange schemaChange = new SchemaChange(catalog);
        private final List<Routines.Sequel> sequels = new ArrayList<>();
        private final String role;
        private boolean changesSchema;

        private Transaction(String role) {
            this.role = role;
        }

        @Override
        public NodeSql on(String node) {
            return connections.computeIfAbsent(node, name -> {
                NodeUrl url = catalog.url(name);
                AdminConnection connection =
                        AdminConnection.open(role.equals(url.user()) ? url : url.withLogin(role, Servers.PASSWORD));
                connection.run("BEGIN");
                return connection;
            });
        }

        @Override
        public void notice(String message) {
            notices.add(message);
        }

        public void ddl(String sql) {
            changeSchema(Set.of(), () -> catalog.current().nodes().forEach(node -> on(node).run(sql)));
        }

        public void ddlOnHome(String sql) {
            changeSchema(Set.of(), () -> on(HOME).run(sql));
        }

        public void call(String sql) {
            changeSchema(routines(sql), () -> query(sql));
        }

        public List<String> query(String sql) {
            administration.before(routines(sql), this, catalog.current(), changesSchema && connections.size() > 1);
            List<List<String>> rows = on(HOME).rows(sql);
            sequels.addAll(administration.after(routines(sql), this, catalog.current()));
            return rows.stream().map(row -> String.join("|", row)).toList();
        }

        /** A statement that writes replicated tables. */
        public void write(String sql) {
            on(HOME).run(sql);
            new Replication(catalog).propagate(this, catalog.current());
        }

        public void commit() {
            if (changesSchema) {
                schemaChange.end(this);
            }
            connections.values().forEach(connection -> connection.run("COMMIT"));
            if (changesSchema) {
                catalog.publish();
            }
            sequels.forEach(sequel -> sequel.await(notices::add, () -> {}));
        }

        @Override
        public void close() {
            connections.values().forEach(AdminConnection::close);
        }

        private void changeSchema(Set<String> routines, Runnable statement) {
            if (!changesSchema) {
                schemaChange.begin(this, routines);
                changesSchema = true;
            }
            statement.run();
            schemaChange.reconcile(this);
        }

        private Set<String> routines(String sql) {
            return ROUTINE.matcher(sql).results().map(match -> match.group(1)).collect(Collectors.toSet());
        }
    }
}
