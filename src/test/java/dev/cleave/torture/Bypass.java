package dev.cleave.torture;

import dev.cleave.error.SqlState;
import dev.cleave.node.NodeSql;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/**
 * Programs write straight to the nodes, and are slow to commit. No freeze holds them, so only the guard and the barrier
 * keep a move from losing their rows.
 */
final class Bypass implements Workload {
    private static final int KEYS = 1000;
    private static final int KEYS_AT_ONCE = 8;
    private static final Duration LONGEST_DELAY = Duration.ofMillis(400);
    private static final String INSERT = """
            INSERT INTO visits SELECT key, ? FROM generate_series(?, ?) key
            WHERE cleave.node_of('visit', key) = cleave.this_node() RETURNING key""";

    private final Writes writes = new Writes();

    @Override
    public List<String> setUp() {
        return List.of(
                "CREATE TABLE visits (key int, visit bigint, PRIMARY KEY (key, visit))",
                "CALL cleave.create_keyspace('visit', 'int', 'hash')",
                "CALL cleave.shard_table('visits', 'key', 'visit')");
    }

    @Override
    public boolean bypassesRouters() {
        return true;
    }

    /** What the guard says to a row that has left. */
    @Override
    public Set<String> refusals() {
        return Set.of(SqlState.FEATURE_NOT_SUPPORTED);
    }

    @Override
    public void step(Client client) {
        long id = writes.newId();
        int first = client.random().nextInt(KEYS);
        long delay = client.random().nextLong(LONGEST_DELAY.toNanos());
        List<String> keys = new ArrayList<>();
        Operation operation = client.transact("write straight to a node", "READ COMMITTED", () -> {
            client.rows(INSERT, id, first, first + KEYS_AT_ONCE - 1).forEach(row -> keys.add(row.get(0)));
            LockSupport.parkNanos(delay);
        });
        writes.add(id, keys, operation);
    }

    @Override
    public List<Anomaly> check(NodeSql router) {
        return WriteChecker.check(writes.all(), Writes.marks(router, "SELECT key, visit FROM visits"));
    }
}
