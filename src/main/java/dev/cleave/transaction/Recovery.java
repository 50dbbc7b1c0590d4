package dev.cleave.transaction;

import dev.cleave.catalog.Catalog;
import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeSql;
import dev.cleave.sql.Quote;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finishes the prepared transactions that a router or a node left behind. Every router runs it, on its own thread. */
public final class Recovery implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    private static final long PERIOD_MILLIS = 500;

    /** A younger transaction is most likely being finished by its own router. */
    private static final double YOUNG_SECONDS = 0.5;

    /** A decider that is still open after this long has lost its router without noticing. */
    private static final double STUCK_SECONDS = 10;

    private static final String SETUP = """
            SET synchronous_commit = on; SET lock_timeout = '1s'; SET statement_timeout = '10s';
            SET default_transaction_isolation = 'read committed'; SET default_transaction_read_only = off""";

    private static final String PREPARED = """
            SELECT gid, extract(epoch FROM clock_timestamp() - prepared)
            FROM pg_prepared_xacts WHERE database = current_database()""";

    private static final String IS_OPEN =
            "EXISTS (SELECT FROM pg_locks WHERE locktype = 'transactionid' AND transactionid = (%s)::xid8::xid)";

    /** Waits for a commit in flight, whose row it then returns, and makes a later one fail. */
    private static final String FENCE = """
            INSERT INTO cleave.decisions AS d VALUES (%s, false, '{}')
            ON CONFLICT (name) DO UPDATE SET committed = d.committed RETURNING committed""";

    /**
     * A decision that the earlier snapshot could see was made after all its participants had prepared. So if the scan
     * since then reached them all and missed it, they have all finished. An "aborted" row has no participants, and is
     * needed only while its decider is open; it would be written again if a participant turned up.
     */
    private static final String FORGET = """
            DELETE FROM cleave.decisions
            WHERE pg_visible_in_snapshot(split_part(name, ':', 3)::xid8, %s)
              AND participants <@ %s AND name <> ALL (%s)""";

    private record Prepared(String node, String gid, TransactionName name, double age) {}

    private final Catalog catalog;
    private final Map<String, AdminConnection> connections = new HashMap<>();
    private final Map<String, String> troubles = new HashMap<>();
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "cleave-recovery"));

    private long connectedAt;

    public Recovery(Catalog catalog) {
        this.catalog = catalog;
        thread.scheduleWithFixedDelay(this::pass, 0, PERIOD_MILLIS, TimeUnit.MILLISECONDS);
    }

    @Override
    public void close() {
        thread.execute(() -> connections.values().forEach(AdminConnection::close));
        thread.shutdown();
    }

    private void pass() {
        Cluster cluster = catalog.current();
        if (cluster.schemaEpoch() != connectedAt) {
            // A node may have gone, or its name may now be that of another server.
            connectedAt = cluster.schemaEpoch();
            connections.values().forEach(AdminConnection::close);
            connections.clear();
        }
        if (cluster.nodes().size() == 1) {
            return;
        }
        Map<String, @Nullable String> snapshots = new HashMap<>();
        for (String node : cluster.nodes()) {
            attempt(node, sql -> snapshots.put(node, sql.value("SELECT pg_current_snapshot()")));
        }
        List<String> scanned = new ArrayList<>();
        List<Prepared> found = new ArrayList<>();
        for (String node : snapshots.keySet()) {
            attempt(node, sql -> {
                found.addAll(preparedOn(node, sql, cluster.id()));
                scanned.add(node);
            });
        }
        found.stream()
                .filter(each -> each.age() > YOUNG_SECONDS
                        && scanned.contains(each.name().decider()))
                .forEach(this::settle);
        String pending =
                array(found.stream().map(each -> each.name().toString()).toList());
        // A node that was lost meanwhile may have restarted and given out the snapshot's transaction ids again.
        for (String node :
                scanned.stream().filter(each -> !troubles.containsKey(each)).toList()) {
            attempt(
                    node,
                    sql -> sql.run(FORGET.formatted(Quote.literal(snapshots.get(node)), array(scanned), pending)));
        }
        scanned.stream().filter(connections::containsKey).forEach(troubles::remove);
    }

    private static List<Prepared> preparedOn(String node, NodeSql sql, String cluster) {
        List<Prepared> found = new ArrayList<>();
        for (List<@Nullable String> row : sql.rows(PREPARED)) {
            String gid = Objects.requireNonNull(row.get(0));
            double age = Double.parseDouble(Objects.requireNonNull(row.get(1)));
            TransactionName.ofPrepared(gid)
                    .filter(name -> name.cluster().equals(cluster))
                    .ifPresent(name -> found.add(new Prepared(node, gid, name, age)));
        }
        return found;
    }

    private void settle(Prepared prepared) {
        TransactionName name = prepared.name();
        attempt(name.decider(), decider -> {
            String isOpen = "SELECT " + IS_OPEN.formatted(Quote.literal(Long.toString(name.xid())));
            if (prepared.age() < STUCK_SECONDS && "t".equals(decider.value(isOpen))) {
                return;
            }
            String verb = "t".equals(decider.value(FENCE.formatted(name.literal()))) ? "COMMIT" : "ROLLBACK";
            attempt(prepared.node(), participant -> {
                participant.run(verb + " PREPARED " + Quote.literal(prepared.gid()));
                LOG.info("recovered {} on node {}: {}", name, prepared.node(), verb);
            });
        });
    }

    /** Whatever fails is tried again in the next pass. Another router may simply have been first. */
    private void attempt(String node, Consumer<NodeSql> work) {
        try {
            work.accept(connections.computeIfAbsent(node, this::connect));
        } catch (RuntimeException failure) {
            boolean raced = failure instanceof SqlError error && error.state().matches("42704|55...|40P01");
            if (!raced) {
                AdminConnection broken = connections.remove(node);
                if (broken != null) {
                    broken.close();
                }
                if (troubles.put(node, failure.toString()) == null) {
                    LOG.warn("recovery cannot use node {}: {}", node, failure.toString());
                }
            }
        }
    }

    private AdminConnection connect(String node) {
        AdminConnection connection = AdminConnection.open(catalog.url(node));
        try {
            connection.run(SETUP);
            return connection;
        } catch (SqlError error) {
            connection.close();
            throw error;
        }
    }

    private static String array(Collection<String> values) {
        return values.stream().map(Quote::literal).collect(Collectors.joining(", ", "ARRAY[", "]::text[]"));
    }
}
