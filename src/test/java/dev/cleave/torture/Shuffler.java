package dev.cleave.torture;

import dev.cleave.error.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** An administrator who is never content: as soon as partitions have moved, it has them move again. */
final class Shuffler implements AutoCloseable {
    static final String PLAN = "plan moves";

    private static final String UNDER_WAY =
            "SELECT FROM cleave.moves WHERE state IN ('planned', 'copying', 'catching_up', 'abandoning') LIMIT 1";

    private final Client client;
    private final History history;
    private final Random random;

    Shuffler(Arena arena, History history, long seed) {
        this.history = history;
        random = new Random(seed);
        Random routers = new Random(random.nextLong());
        client = new Client(
                () -> arena.routers()
                        .get(routers.nextInt(arena.routers().size()))
                        .url(),
                Set.of(SqlState.OBJECT_IN_USE),
                history,
                random.nextLong());
    }

    void step() throws InterruptedException {
        Thread.sleep(200);
        List<List<String>> underWay = new ArrayList<>();
        if (!client.run("list moves", () -> underWay.addAll(client.rows(UNDER_WAY)))
                .isAcknowledged()) {
            // The next step tries any router.
            client.close();
        } else if (underWay.isEmpty()) {
            client.run(PLAN, this::plan);
        }
    }

    @Override
    public void close() {
        client.close();
    }

    /** One node gets more, and then another gets less or nothing. */
    private void plan() {
        List<String> nodes = random.ints(0, Arena.NODES.size())
                .distinct()
                .limit(2)
                .mapToObj(Arena.NODES::get)
                .toList();
        // The slow pace grows as the tables do, or a copy would come to outlast every pause between two faults.
        String slow = (1 + TimeUnit.NANOSECONDS.toMinutes(history.now())) + "MB";
        String pace = "wait => false, max_rate => '%s'".formatted(random.nextBoolean() ? slow : "unlimited");
        int parallel = random.nextInt(1, 4);
        int choice = random.nextInt(4);
        int key = random.nextInt(60);
        call("alter_node('%s', weight => %d)".formatted(nodes.get(0), random.nextInt(2, 5)));
        if (choice == 0) {
            call("drain_node('%s', %s, parallel => %d)".formatted(nodes.get(1), pace, parallel));
        } else if (choice == 1) {
            List<List<String>> keyspaces = client.rows("SELECT name FROM cleave.keyspaces ORDER BY name");
            String keyspace = keyspaces.get(key % keyspaces.size()).get(0);
            call("move_partition('%s', '%d', '%s', %s)".formatted(keyspace, key, nodes.get(0), pace));
        } else {
            call("alter_node('%s', weight => 1)".formatted(nodes.get(1)));
            call("rebalance(%s, parallel => %d)".formatted(pace, parallel));
        }
    }

    private void call(String procedure) {
        client.rows("CALL cleave." + procedure);
    }
}
