package dev.cleave.cli.demo;

import java.math.BigDecimal;
import java.util.List;

final class TransferAcrossNodes implements Step {
    private static final String CHECK_VIOLATION = "23514";
    private static final int AFFORDABLE = 250;
    private static final int TOO_MUCH = 5000;

    private record Account(int store, String node, BigDecimal before) {
        static Account of(Shop.Store store, Stage stage, Shop shop) {
            return new Account(
                    store.id(),
                    stage.router()
                            .run("SELECT cleave.node_of('store', " + store.id() + ")")
                            .value(),
                    shop.balanceOf(store.id()));
        }

        String add(int amount) {
            return "UPDATE stores SET balance = balance " + (amount < 0 ? "- " : "+ ") + Math.abs(amount)
                    + " WHERE id = " + store;
        }

        BigDecimal change(Stage stage) {
            String balance = stage.askNode(node, "SELECT balance FROM stores WHERE id = " + store);
            return new BigDecimal(balance).subtract(before);
        }
    }

    @Override
    public String title() {
        return "Change two nodes in one transaction";
    }

    @Override
    public void play(Stage stage, Shop shop) {
        Account payer = Account.of(shop.stores().get(0), stage, shop);
        Account payee = shop.stores().stream()
                .map(store -> Account.of(store, stage, shop))
                .filter(account -> !account.node().equals(payer.node()))
                .findFirst()
                .orElseThrow();
        BigDecimal paid = BigDecimal.valueOf(AFFORDABLE).setScale(2);

        stage.say("Store " + payer.store() + ", on " + payer.node() + ", pays store " + payee.store() + ", on "
                + payee.node() + ". Both nodes commit, or neither does.");
        stage.show("BEGIN");
        stage.show(payee.add(AFFORDABLE));
        stage.show(payer.add(-AFFORDABLE));
        stage.show("COMMIT");
        stage.show("SELECT id, name, balance FROM stores WHERE id IN (" + payer.store() + ", " + payee.store()
                + ") ORDER BY id");
        stage.check(
                "both nodes have the payment",
                List.of(payer.change(stage), payee.change(stage)),
                List.of(paid.negate(), paid));
        stage.gap();

        stage.say("Now it tries to pay more than it has. By then " + payee.node() + " has already added the money.");
        stage.show("BEGIN");
        stage.show(payee.add(TOO_MUCH));
        String state = stage.showFailure(payer.add(-TOO_MUCH));
        stage.show("COMMIT");
        stage.gap();
        stage.check(payer.node() + " rejects the overdraft", state, CHECK_VIOLATION);
        stage.check(payee.node() + " keeps none of it", payee.change(stage), paid);
        stage.check(
                "no money was made or lost",
                new BigDecimal(
                        stage.router().run("SELECT sum(balance) FROM stores").value()),
                Shop.OPENING_BALANCE.multiply(BigDecimal.valueOf(shop.stores().size())));
    }
}
