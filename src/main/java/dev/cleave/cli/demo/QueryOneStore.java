package dev.cleave.cli.demo;

import java.util.List;
import java.util.stream.Stream;

final class QueryOneStore implements Step {
    private static final int STORE = 42;
    private static final String BEST_CUSTOMERS = """
            SELECT c.name, sum(i.quantity) AS units, sum(i.quantity * p.price) AS spent
            FROM customers c
            JOIN orders o ON o.store_id = c.store_id AND o.customer_id = c.id
            JOIN items i ON i.store_id = o.store_id AND i.order_id = o.id
            JOIN products p ON p.id = i.product_id
            WHERE c.store_id = %d
            GROUP BY c.id, c.name ORDER BY spent DESC LIMIT 3""".formatted(STORE);

    @Override
    public String title() {
        return "Ask about one store: one node answers";
    }

    @Override
    public void play(Stage stage, Shop shop) {
        String node = stage.router()
                .run("SELECT cleave.node_of('store', " + STORE + ")")
                .value();
        stage.say("Store " + STORE + " lies on " + node + ", so this join of four tables goes there as it is.");
        List<List<String>> rows = stage.show(BEST_CUSTOMERS).rows();
        stage.checkNodesAsked(BEST_CUSTOMERS, 1);
        Stream<Shop.Item> sold = shop.items().stream()
                .filter(item -> item.order().customer().store().id() == STORE);
        stage.check(
                "the answer matches the rows that were loaded",
                rows,
                Ranking.top(3, sold, item -> item.order().customer(), Shop.Customer::name));
    }
}
