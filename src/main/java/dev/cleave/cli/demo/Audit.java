package dev.cleave.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.cli.client.Client;
import dev.cleave.cli.client.Figures;
import dev.cleave.cli.client.Table;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

final class Audit implements Step {
    private static final int MOST_SHOWN = 5;

    @Override
    public String title() {
        return "Audit every row";
    }

    @Override
    public void play(Stage stage, Shop shop) {
        stage.say("Each PostgreSQL server is read directly, and its rows are compared with what the clients wrote.");
        List<Table.Column> columns = new ArrayList<>(List.of(new Table.Column("table", false)));
        stage.nodes().forEach(node -> columns.add(new Table.Column(node, true)));
        columns.add(new Table.Column("through Cleave", true));
        List<Found> tables = shop.tables().stream()
                .map(contents -> Found.of(contents, stage))
                .toList();
        stage.show(new Table(columns, tables.stream().map(Found::cells).toList()));

        stage.check(
                "every acknowledged payment is there, and every balance is right to the cent",
                spreadDifferences(tables, "payments", "stores"),
                List.of());
        stage.check(
                "every other row is on exactly one node, unchanged",
                spreadDifferences(tables, "customers", "orders", "items"),
                List.of());
        Found products = tables.get(0);
        stage.check(
                "every node has all the products",
                products.onNodes().stream().flatMap(products::differences).toList(),
                List.of());
        stage.check(
                "the router counts each row once",
                tables.stream().map(Found::throughRouter).toList(),
                tables.stream().map(found -> found.expected().rows().size()).toList());
        stage.check(
                "cleave.verify() finds no row out of place",
                stage.router().run("SELECT * FROM cleave.verify()").rows(),
                List.of());
    }

    private static List<String> spreadDifferences(List<Found> tables, String... names) {
        return tables.stream()
                .filter(found -> List.of(names).contains(found.expected().table()))
                .flatMap(found -> found.differences(
                        found.onNodes().stream().flatMap(List::stream).toList()))
                .toList();
    }

    /** A table's lines on each node, and its count through the router. */
    private record Found(Shop.Contents expected, List<List<String>> onNodes, int throughRouter) {
        static Found of(Shop.Contents contents, Stage stage) {
            return new Found(
                    contents,
                    stage.nodes().stream()
                            .map(node -> lines(stage, node, contents.table()))
                            .toList(),
                    Integer.parseInt(stage.router()
                            .run("SELECT count(*) FROM " + contents.table())
                            .value()));
        }

        /** A few of the rows that are lacking or surplus. */
        Stream<String> differences(List<String> lines) {
            Map<String, Integer> surplus = new HashMap<>();
            lines.forEach(line -> surplus.merge(line, 1, Integer::sum));
            expected.rows().forEach(row -> surplus.merge(row.text(), -1, Integer::sum));
            return surplus.entrySet().stream()
                    .filter(entry -> entry.getValue() != 0)
                    .limit(MOST_SHOWN)
                    .map(entry ->
                            expected.table() + (entry.getValue() < 0 ? " lacks " : " has a surplus ") + entry.getKey());
        }

        List<String> cells() {
            List<String> cells = new ArrayList<>(List.of(expected.table()));
            onNodes.forEach(lines -> cells.add(Figures.count(lines.size())));
            cells.add(Figures.count(throughRouter));
            return cells;
        }

        private static List<String> lines(Stage stage, String node, String table) {
            ByteArrayOutputStream text = new ByteArrayOutputStream();
            try (Client client = stage.connect(node)) {
                client.copyOut("COPY " + table + " TO STDOUT", text);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return text.toString(UTF_8).lines().toList();
        }
    }
}
