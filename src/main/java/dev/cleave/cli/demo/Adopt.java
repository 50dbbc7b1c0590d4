package dev.cleave.cli.demo;

import java.util.List;

final class Adopt implements Step {
    @Override
    public String title() {
        return "Adopt it, and declare its keys";
    }

    @Override
    public void play(Stage stage, Shop shop) {
        stage.startRouter();
        stage.say("""
                A router now stands before the database, as after 'cleave serve --home URL'. Nothing was copied.
                All that belongs to one store should share a node, and every node needs the products.""");
        stage.show("CALL cleave.create_keyspace('store', 'bigint', 'hash')");
        stage.show("CALL cleave.shard_table('stores', 'id', 'store')");
        for (String table : List.of("payments", "customers", "orders", "items")) {
            stage.show("CALL cleave.shard_table('" + table + "', 'store_id', 'store')");
        }
        stage.show("CALL cleave.replicate_table('products')");
        stage.gap();
        stage.check(
                "the orders are there through the router",
                stage.router().run("SELECT count(*) FROM orders").value(),
                Integer.toString(shop.orders().size()));
    }
}
