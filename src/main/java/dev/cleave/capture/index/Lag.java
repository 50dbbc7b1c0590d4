package dev.cleave.capture.index;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.catalog.Canvass;
import dev.cleave.catalog.Catalog;
import dev.cleave.model.Cluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What waits in one node's log of an asynchronous index. Both figures are null if the node does not answer.
 *
 * @param seconds the age of the oldest change
 */
public record Lag(
        int index,
        String node,
        @Nullable Long entries,
        @Nullable Double seconds) {
    private static final Duration PATIENCE = Duration.ofSeconds(4);

    public static List<Lag> gather(Catalog catalog) {
        Cluster cluster = catalog.current();
        List<Integer> indexes = Indexed.all(cluster, index -> index.ready() && !index.synchronous()).stream()
                .map(Indexed::id)
                .toList();
        if (indexes.isEmpty()) {
            return List.of();
        }
        String query = "SELECT id, entries, seconds FROM cleave.global_index, cleave.log_lag(id) WHERE id IN (%s)"
                .formatted(indexes.stream().map(String::valueOf).collect(joining(", ")));
        try (Canvass canvass = new Canvass(catalog, "The view of indexes", PATIENCE)) {
            Map<String, List<Lag>> answers = canvass.ask(
                    cluster.nodes(),
                    (node, sql) ->
                            sql.rows(query).stream().map(row -> of(node, row)).toList());
            List<Lag> lags = new ArrayList<>();
            for (String node : cluster.nodes()) {
                lags.addAll(answers.getOrDefault(
                        node,
                        indexes.stream()
                                .map(index -> new Lag(index, node, null, null))
                                .toList()));
            }
            return lags;
        }
    }

    private static Lag of(String node, List<@Nullable String> row) {
        return new Lag(
                Integer.parseInt(requireNonNull(row.get(0))),
                node,
                Long.valueOf(requireNonNull(row.get(1))),
                Double.valueOf(requireNonNull(row.get(2))));
    }
}
