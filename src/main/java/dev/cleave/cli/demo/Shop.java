package dev.cleave.cli.demo;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/**
 * The rows of a platform on which many stores sell from one catalogue. They are the same in every run, but for
 * the payments, which are noted here as the database acknowledges them.
 */
record Shop(
        List<Product> products,
        List<Store> stores,
        List<Customer> customers,
        List<Order> orders,
        List<Item> items,
        List<Payment> payments) {
    static final BigDecimal OPENING_BALANCE = new BigDecimal("1000.00");

    private static final int STORES = 400;
    private static final List<String> MATERIALS = words("Oak Copper Linen Slate Bamboo Glass Wool Enamel Cork Brass");
    private static final List<String> THINGS = words("lamp tray stool clock vase bowl basket mirror shelf planter");
    private static final List<String> STREETS =
            words("Harbour Mill Orchard Station Market Bridge Castle Meadow Abbey Canal");
    private static final List<String> TRADES = words("Goods Supply Home Living Works Studio Trading Outfitters");
    private static final List<String> GIVEN_NAMES =
            words("Amara Bo Chen Dara Emil Farah Goran Hana Ines Jonas Kofi Lena");
    private static final List<String> SURNAMES = words("Abara Berg Costa Diaz Eze Fischer Gupta Haddad Ito Jansen Kim");

    /** A row's values in the order of its table's columns. */
    interface Row {
        List<Object> values();

        /** As COPY writes it. No value needs an escape. */
        default String text() {
            return values().stream().map(String::valueOf).collect(joining("\t"));
        }
    }

    record Product(int id, String name, BigDecimal price) implements Row {
        @Override
        public List<Object> values() {
            return List.of(id, name, price);
        }
    }

    record Store(int id, String name) {}

    record Account(Store store, BigDecimal balance) implements Row {
        @Override
        public List<Object> values() {
            return List.of(store.id(), store.name(), balance);
        }
    }

    record Payment(Store payer, int id, Store payee, BigDecimal amount) implements Row {
        @Override
        public List<Object> values() {
            return List.of(payer.id(), id, payee.id(), amount);
        }
    }

    record Customer(Store store, int id, String name) implements Row {
        @Override
        public List<Object> values() {
            return List.of(store.id(), id, name);
        }
    }

    record Order(Customer customer, int id, LocalDate placedOn) implements Row {
        @Override
        public List<Object> values() {
            return List.of(customer.store().id(), id, customer.id(), placedOn);
        }
    }

    record Item(Order order, int line, Product product, int quantity) implements Row {
        @Override
        public List<Object> values() {
            return List.of(order.customer().store().id(), order.id(), line, product.id(), quantity);
        }

        BigDecimal amount() {
            return product.price().multiply(BigDecimal.valueOf(quantity));
        }
    }

    record Contents(String table, List<? extends Row> rows) {}

    static Shop generate() {
        Random random = new Random(1);
        Shop shop = new Shop(
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>());
        for (String material : MATERIALS) {
            for (String thing : THINGS) {
                BigDecimal price = BigDecimal.valueOf((5 + random.nextInt(120)) * 100L - 5, 2);
                shop.products.add(new Product(shop.products.size() + 1, material + " " + thing, price));
            }
        }
        for (int id = 1; id <= STORES; id++) {
            shop.open(new Store(id, pick(STREETS, random) + " " + pick(TRADES, random)), random);
        }
        return shop;
    }

    /** Parents come before their children. */
    List<Contents> tables() {
        return Stream.concat(Stream.of(new Contents("products", products)), shardedTables().stream())
                .toList();
    }

    List<Contents> shardedTables() {
        return List.of(
                new Contents("stores", accounts()),
                new Contents("payments", payments),
                new Contents("customers", customers),
                new Contents("orders", orders),
                new Contents("items", items));
    }

    BigDecimal balanceOf(int store) {
        return accounts().get(store - 1).balance();
    }

    private List<Account> accounts() {
        Map<Store, BigDecimal> balances = new HashMap<>();
        for (Payment payment : payments) {
            balances.merge(payment.payer(), payment.amount().negate(), BigDecimal::add);
            balances.merge(payment.payee(), payment.amount(), BigDecimal::add);
        }
        return stores.stream()
                .map(store -> new Account(store, OPENING_BALANCE.add(balances.getOrDefault(store, BigDecimal.ZERO))))
                .toList();
    }

    private void open(Store store, Random random) {
        stores.add(store);
        List<Customer> regulars = new ArrayList<>();
        for (int count = 20 + random.nextInt(60); regulars.size() < count; ) {
            regulars.add(
                    new Customer(store, regulars.size() + 1, pick(GIVEN_NAMES, random) + " " + pick(SURNAMES, random)));
        }
        customers.addAll(regulars);
        for (int id = 1; id <= 3 * regulars.size(); id++) {
            Order order = new Order(pick(regulars, random), id, LocalDate.ofYearDay(2026, 1 + random.nextInt(365)));
            orders.add(order);
            int lines = 1 + random.nextInt(4);
            for (int line = 1; line <= lines; line++) {
                items.add(new Item(order, line, pick(products, random), 1 + random.nextInt(3)));
            }
        }
    }

    static <T> T pick(List<T> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }

    private static List<String> words(String text) {
        return List.of(text.split(" ", -1));
    }
}
