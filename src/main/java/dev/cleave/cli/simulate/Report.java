package dev.cleave.cli.simulate;

import static dev.cleave.cli.client.Figures.count;
import static dev.cleave.cli.client.Figures.counted;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cleave.cli.client.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The outcomes of a simulation, for people and for programs. */
public record Report(Keys keys, int nodes, int to, List<Outcome> outcomes) {
    private static final int BAR = 10;
    private static final String LEGEND = """
            rows moved    stored rows that change their node
            fullest node  its stored rows over the mean, after the change; a full bar is twice the mean
            spread        the standard deviation of the nodes' stored rows, over the mean
            busiest node  the share of the new rows that goes to one node
            mod N is for comparison: Cleave does not offer it.""";

    public String text() {
        List<List<String>> rows = new ArrayList<>();
        Stream.concat(outcomes.stream(), Stream.of(even())).forEach(outcome -> rows.add(row(outcome)));
        List<Table.Column> columns = Stream.of("scheme", "rows moved", "fullest node", "spread", "busiest node")
                .map(name -> new Table.Column(name, false))
                .toList();
        return String.join(
                "\n",
                "Keys: " + keys.source() + ".",
                "%s lie on %s. The cluster goes to %s, and then %s."
                        .formatted(
                                counted(keys.stored(), "row"),
                                counted(nodes, "node"),
                                count(to),
                                keys.written() == 1 ? "1 new row arrives" : count(keys.written()) + " new rows arrive"),
                "",
                String.join("\n", new Table(columns, rows).lines().toList()),
                "",
                LEGEND);
    }

    public String json() {
        ObjectNode report = JsonNodeFactory.instance
                .objectNode()
                .put("keys", keys.source())
                .put("stored_rows", keys.stored())
                .put("new_rows", keys.written())
                .put("nodes", nodes)
                .put("to", to);
        report.putArray("schemes").addAll(outcomes.stream().map(Report::json).toList());
        return report.set("even", json(even()).without("scheme")).toPrettyString();
    }

    /** Equal shares before and after, with no row moved that need not be. */
    private Outcome even() {
        return new Outcome("perfectly even", (double) Math.abs(to - nodes) / Math.max(to, nodes), 1, 0, 1.0 / to);
    }

    private static ObjectNode json(Outcome outcome) {
        return JsonNodeFactory.instance
                .objectNode()
                .put("scheme", outcome.scheme())
                .put("moved", rounded(outcome.moved()))
                .put("fullest", rounded(outcome.fullest()))
                .put("spread", rounded(outcome.spread()))
                .put("busiest", rounded(outcome.busiest()));
    }

    private static double rounded(double figure) {
        return Math.round(figure * 1e6) / 1e6;
    }

    private static List<String> row(Outcome outcome) {
        return List.of(
                outcome.scheme(),
                percent(outcome.moved()) + bar(outcome.moved()),
                String.format(Locale.ROOT, "%5.2fx", outcome.fullest()) + bar(outcome.fullest() - 1),
                percent(outcome.spread()),
                percent(outcome.busiest()) + bar(outcome.busiest()));
    }

    private static String percent(double share) {
        return String.format(Locale.ROOT, "%5.1f%%", share * 100);
    }

    private static String bar(double share) {
        int filled = (int) Math.round(Math.min(share, 1) * BAR);
        return " " + "#".repeat(filled) + ".".repeat(BAR - filled);
    }
}
