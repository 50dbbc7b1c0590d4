package dev.cleave.torture;

import dev.cleave.error.SqlState;
import dev.cleave.node.NodeSql;
import java.util.List;
import java.util.Set;

/** Clients race for names under a unique constraint, alone or in pairs of which they must get both or neither. */
final class Claims implements Workload {
    private static final int CONTESTED = 16;

    private final String table;
    private final List<String> setUp;
    private final Writes claims = new Writes();

    /** The table has a unique {@code name text}, and an {@code owner bigint}. */
    private Claims(String table, String... setUp) {
        this.table = table;
        this.setUp = List.of(setUp);
    }

    /** The name is the shard key. */
    static Claims onTheKey() {
        return new Claims(
                "claims",
                "CREATE TABLE claims (name text PRIMARY KEY, owner bigint NOT NULL)",
                "CALL cleave.create_keyspace('name', 'text', 'range', bounds => '{b,c,d,e,f}')",
                "CALL cleave.shard_table('claims', 'name', 'name')");
    }

    /** The owner is the shard key, so a global index keeps the names apart. */
    static Claims offTheKey() {
        return new Claims(
                "handles",
                "CREATE TABLE handles (name text PRIMARY KEY, owner bigint NOT NULL)",
                "CALL cleave.create_keyspace('owner', 'bigint', 'hash')",
                "CALL cleave.shard_table('handles', 'owner', 'owner')");
    }

    @Override
    public List<String> setUp() {
        return setUp;
    }

    @Override
    public Set<String> refusals() {
        return Set.of(SqlState.UNIQUE_VIOLATION);
    }

    @Override
    public void step(Client client) {
        long id = claims.newId();
        List<String> names = client.pick(client.random().nextInt(1, 3), CONTESTED).stream()
                .map(n -> nameOf(id + n))
                .sorted()
                .toList();
        String insert = "INSERT INTO %s (name, owner) VALUES (?, ?)".formatted(table);
        Runnable work = () -> names.forEach(name -> client.rows(insert, name, id));
        claims.add(
                id,
                names,
                names.size() == 1
                        ? client.run("claim in " + table, work)
                        : client.transact("claim a pair in " + table, "READ COMMITTED", work));
    }

    @Override
    public List<Anomaly> check(NodeSql router) {
        return ClaimChecker.check(claims.all(), Writes.marks(router, "SELECT name, owner FROM " + table));
    }

    private static String nameOf(long number) {
        return Character.toString('a' + (int) (number % 6)) + number;
    }
}
