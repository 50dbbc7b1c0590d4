package dev.cleave.transaction;

import static java.util.Objects.requireNonNull;

import dev.cleave.catalog.Canvass;
import dev.cleave.catalog.Catalog;
import dev.cleave.model.Cluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A row of {@code cleave.transactions}: one node's part of a transaction that is not known to be finished there. */
public record Unsettled(
        String name,
        String node,
        String decider,
        String outcome,
        @Nullable Double seconds,
        @Nullable String owner) {

    /** Each decision that was found in doubt, or that names a node which did not answer, with those nodes. */
    private static final String DECISIONS = """
            SELECT name, CASE WHEN committed THEN 'committed' ELSE 'aborted' END, silent
            FROM cleave.decisions LEFT JOIN LATERAL unnest(participants) silent ON silent = ANY (%2$s)
            WHERE name = ANY (%1$s) OR silent IS NOT NULL""";

    /** Asks the nodes that answer. It is needed most when some do not. */
    public static List<Unsettled> gather(Catalog catalog) {
        Cluster cluster = catalog.current();
        try (Canvass nodes = new Canvass(catalog, "cleave.transactions", Duration.ofSeconds(3))) {
            Map<String, List<InDoubt>> scans =
                    nodes.ask(cluster.nodes(), (node, sql) -> InDoubt.on(node, sql, cluster.id()));
            List<InDoubt> parts = scans.values().stream().flatMap(List::stream).toList();
            List<String> names =
                    parts.stream().map(part -> part.name().toString()).toList();
            List<String> silent = cluster.nodes().stream()
                    .filter(node -> !scans.containsKey(node))
                    .toList();
            String query = DECISIONS.formatted(Recovery.array(names), Recovery.array(silent));
            return join(parts, nodes.ask(scans.keySet(), (node, sql) -> sql.rows(query)));
        }
    }

    private static List<Unsettled> join(List<InDoubt> parts, Map<String, List<List<@Nullable String>>> decisions) {
        List<Unsettled> rows = new ArrayList<>();
        for (InDoubt part : parts) {
            String name = part.name().toString();
            List<List<@Nullable String>> made = decisions.get(part.name().decider());
            String outcome = made == null
                    ? "unknown"
                    : made.stream()
                            .filter(row -> name.equals(row.get(0)))
                            .map(row -> requireNonNull(row.get(1)))
                            .findAny()
                            .orElse("undecided");
            rows.add(new Unsettled(name, part.node(), part.name().decider(), outcome, part.seconds(), part.owner()));
        }
        decisions.forEach((decider, made) -> made.forEach(row -> {
            String silent = row.get(2);
            if (silent != null) {
                rows.add(new Unsettled(
                        requireNonNull(row.get(0)), silent, decider, requireNonNull(row.get(1)), null, null));
            }
        }));
        return rows;
    }
}
