package dev.cleave.torture;

import dev.cleave.node.NodeSql;
import dev.cleave.torture.ListChecker.Read;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Clients append to a few lists at a time and read them. They drift on to new lists, so that none gets long. */
final class Lists implements Workload {
    private static final int IN_USE = 12;
    private static final int APPENDS_FOR_A_LIST = 25;
    private static final String SELECT = "SELECT id, array_to_string(items, ' ') FROM lists";

    private final Writes writes = new Writes();
    private final Queue<Read> reads = new ConcurrentLinkedQueue<>();
    private final AtomicInteger appends = new AtomicInteger();

    @Override
    public List<String> setUp() {
        return List.of(
                "CREATE TABLE lists (id int PRIMARY KEY, items bigint[] NOT NULL)",
                "CALL cleave.create_keyspace('list', 'int', 'ring', vnodes => 4)",
                "CALL cleave.shard_table('lists', 'id', 'list')");
    }

    @Override
    public void step(Client client) {
        switch (client.random().nextInt(6)) {
            case 0 -> appendAtOnce(client, "append", pick(client, 1));
            case 1 -> appendAtOnce(client, "append to two at once", pick(client, 2));
            case 2 -> appendInTurn(client, pick(client, 3));
            case 3 -> read(client, "read lists", pick(client, 6));
            default -> read(client, "read a list", pick(client, 1));
        }
    }

    @Override
    public List<Anomaly> check(NodeSql router) {
        return ListChecker.check(writes.all(), reads, listsOf(router.rows(SELECT)));
    }

    /** In rising order, or so few lists would deadlock all the time. */
    private List<Integer> pick(Client client, int count) {
        int first = appends.get() / APPENDS_FOR_A_LIST;
        return client.pick(count, IN_USE).stream().map(n -> first + n).sorted().toList();
    }

    private void appendAtOnce(Client client, String kind, List<Integer> keys) {
        long id = writes.newId();
        writes.add(id, keys, client.run(kind, () -> append(client, keys, id)));
    }

    private void appendInTurn(Client client, List<Integer> keys) {
        long id = writes.newId();
        Runnable work = () -> keys.forEach(key -> append(client, List.of(key), id));
        writes.add(id, keys, client.transact("append to three in turn", "READ COMMITTED", work));
    }

    private void append(Client client, List<Integer> keys, long item) {
        List<Object> values = new ArrayList<>();
        keys.forEach(key -> values.addAll(List.of(key, item)));
        client.rows(
                "INSERT INTO lists VALUES %s ON CONFLICT (id) DO UPDATE SET items = lists.items || excluded.items"
                        .formatted(repeat("(?, ARRAY[?::bigint])", keys.size())),
                values.toArray());
        appends.incrementAndGet();
    }

    private void read(Client client, String kind, List<Integer> keys) {
        Map<String, List<Long>> seen = new HashMap<>();
        keys.forEach(key -> seen.put(key.toString(), List.of()));
        String query = "%s WHERE id IN (%s)".formatted(SELECT, repeat("?", keys.size()));
        Operation operation = client.run(kind, () -> seen.putAll(listsOf(client.rows(query, keys.toArray()))));
        if (operation.isAcknowledged()) {
            reads.add(new Read(Map.copyOf(seen), operation));
        }
    }

    /** A key that comes twice gets the items of both rows, which the checker then finds wrong. */
    private static Map<String, List<Long>> listsOf(List<List<String>> rows) {
        Map<String, List<Long>> lists = new HashMap<>();
        for (List<String> row : rows) {
            List<Long> items = lists.computeIfAbsent(row.get(0), key -> new ArrayList<>());
            Arrays.stream(row.get(1).split(" ", -1)).map(Long::valueOf).forEach(items::add);
        }
        return lists;
    }

    private static String repeat(String item, int times) {
        return String.join(", ", Collections.nCopies(times, item));
    }
}
