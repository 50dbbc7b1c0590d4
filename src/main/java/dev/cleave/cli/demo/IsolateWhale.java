package dev.cleave.cli.demo;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.cleave.cli.moves.Watch;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

final class IsolateWhale implements Step {
    private static final int WHALE = 7;
    private static final int WHALE_PERCENT = 35;
    private static final int READS = 1000;
    private static final int MOST_ROUNDS = 50;
    private static final String ORDERS = "SELECT count(*) FROM orders WHERE store_id = ";

    @Override
    public String title() {
        return "Find a whale, and give it room";
    }

    @Override
    public void play(Stage stage, Shop shop) {
        stage.say("Store " + WHALE + " is having a sale, and gets " + WHALE_PERCENT + "% of the reads.");
        Random random = new Random(WHALE);
        List<Integer> reads = IntStream.range(0, READS)
                .mapToObj(i -> random.nextInt(100) < WHALE_PERCENT
                        ? WHALE
                        : Shop.pick(shop.stores(), random).id())
                .toList();
        // The figures are of ten seconds, so these reads must outweigh what is left of the steps before.
        String standsOut = "SELECT 1 FROM cleave.hot_keys WHERE keyspace = 'store' AND share > 0.2";
        for (int round = 0;
                round < MOST_ROUNDS && stage.router().run(standsOut).rows().isEmpty();
                round++) {
            reads.forEach(store -> stage.router().run(ORDERS + store));
        }
        int before = percentOnBusiestNode(stage, reads);

        List<List<String>> hot = stage.show(
                        "SELECT key, node, share, sql FROM cleave.hot_keys WHERE keyspace = 'store'")
                .rows();
        stage.check(
                "the whale is the only hot key",
                hot.stream().map(row -> row.get(0)).toList(),
                List.of(Integer.toString(WHALE)));
        stage.gap();

        stage.say("We take the advice, and then move the whale's new neighbours out of its way.");
        Watch watch = new Watch(stage.router());
        stage.show(hot.get(0).get(3).replaceFirst(";$", ""));
        stage.show("CALL cleave.rebalance(by => 'load', wait => false)");
        stage.gap();
        stage.follow(watch);

        List<List<String>> pinned = stage.show("SELECT node, pinned FROM cleave.partitions WHERE pinned")
                .rows();
        stage.check("the whale has a partition to itself", pinned.size(), 1);
        String node = pinned.get(0).get(0);
        long orders = shop.orders().stream()
                .filter(order -> order.customer().store().id() == WHALE)
                .count();
        stage.check(
                "its orders are on " + node + ", and the shop's are all there",
                List.of(
                        stage.askNode(node, ORDERS + WHALE),
                        stage.router().run("SELECT count(*) FROM orders").value()),
                List.of(Long.toString(orders), Integer.toString(shop.orders().size())));
        int after = percentOnBusiestNode(stage, reads);
        stage.check(
                "the busiest node had %d%% of those reads, and would now have %d%%".formatted(before, after),
                after < before,
                true);
    }

    private static int percentOnBusiestNode(Stage stage, List<Integer> reads) {
        Map<Integer, String> owners = new HashMap<>();
        stage.router()
                .run("SELECT id, cleave.node_of('store', id) FROM generate_series(1, %d) id"
                        .formatted(Collections.max(reads)))
                .rows()
                .forEach(row -> owners.put(Integer.valueOf(row.get(0)), row.get(1)));
        long most = Collections.max(reads.stream()
                .collect(groupingBy(store -> requireNonNull(owners.get(store)), counting()))
                .values());
        return Math.round(100f * most / reads.size());
    }
}
