package dev.cleave.cli.demo;

import java.util.List;

final class QueryAllStores implements Step {
    private static final String BEST_SELLERS = """
            SELECT p.name, sum(i.quantity) AS units, sum(i.quantity * p.price) AS revenue
            FROM items i JOIN products p ON p.id = i.product_id
            GROUP BY p.name ORDER BY revenue DESC LIMIT 5""";

    @Override
    public String title() {
        return "Ask about all stores: every node helps";
    }

    @Override
    public void play(Stage stage, Shop shop) {
        stage.say("Each node sums its own rows, all at the same time. PostgreSQL then adds up the sums.");
        List<List<String>> rows = stage.show(BEST_SELLERS).rows();
        stage.checkNodesAsked(BEST_SELLERS, stage.nodes().size());
        stage.check(
                "the answer matches the rows that were loaded",
                rows,
                Ranking.top(5, shop.items().stream(), Shop.Item::product, Shop.Product::name));
    }
}
