package dev.cleave.admin;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.sql.Quote.literal;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cleave.admin.clone.SchemaFingerprint;
import dev.cleave.capture.index.Audit;
import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Packed;
import dev.cleave.model.Cluster;
import dev.cleave.model.Keyspace;
import dev.cleave.node.ClusterSql;
import dev.cleave.partition.Intervals;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Gathers from all nodes what {@code verify()} and {@code row_counts()} return. Tables go by their labels. */
final class Inspection {
    record RowCount(String label, String node, long rows) {}

    /** It is about a table, which has a label, or about any object, which has a description. */
    record Problem(
            String problem,
            String node,
            @Nullable String label,
            @Nullable String object,
            String detail) {}

    private final ClusterSql sql;
    private final Cluster cluster;
    private final List<String> nodes;
    private final List<String> others;

    Inspection(ClusterSql sql, Cluster cluster) {
        this.sql = sql;
        this.cluster = cluster;
        this.nodes = cluster.nodes();
        this.others = cluster.otherNodes();
    }

    List<RowCount> rowCounts() {
        List<RowCount> counts = new ArrayList<>();
        for (String node : nodes) {
            ask(node, "count_rows(" + positions(keyspace -> keyspace.strays().get(node)) + ")")
                    .forEach((label, rows) -> counts.add(new RowCount(label, node, Long.parseLong(rows))));
        }
        return counts;
    }

    List<Problem> problems(Catalog catalog) {
        List<Problem> problems = new ArrayList<>();
        for (String node : nodes) {
            ask(node, "count_misplaced(" + positions(keyspace -> allowedOn(node, keyspace)) + ")")
                    .forEach((label, rows) -> problems.add(
                            new Problem("misplaced rows", node, label, null, "rows that it does not own: " + rows)));
        }
        if (!others.isEmpty()) {
            problems.addAll(Packed.read(
                    sql.on(HOME).value("SELECT cleave.partitions_outside_zones()"),
                    new TypeReference<List<Problem>>() {}));
            problems.addAll(schemaDrift());
            problems.addAll(mismatchedCopies());
        }
        Audit.of(catalog).forEach(mismatch -> problems.add(problemOf(mismatch)));
        return problems;
    }

    private static Problem problemOf(Audit.Mismatch mismatch) {
        return new Problem(
                "index mismatch",
                mismatch.node(),
                null,
                mismatch.index(),
                mismatch.held() == mismatch.expected()
                        ? "some of its %d entries differ from their rows".formatted(mismatch.held())
                        : "entries: %d, where the rows call for %d".formatted(mismatch.held(), mismatch.expected()));
    }

    private static Intervals allowedOn(String node, Keyspace keyspace) {
        return keyspace.placement().ownedBy(node).plus(keyspace.strays().getOrDefault(node, Intervals.NONE));
    }

    /** SQL for a JSON object with the multirange of each keyspace that has one. */
    private String positions(Function<Keyspace, @Nullable Intervals> choice) {
        Map<String, String> positions = new TreeMap<>();
        cluster.keyspaces().forEach((name, keyspace) -> {
            Intervals chosen = choice.apply(keyspace);
            if (chosen != null) {
                positions.put(name, chosen.text());
            }
        });
        return "cleave.unpack(" + literal(Packed.write(positions)) + ")::pg_catalog.jsonb";
    }

    private List<Problem> schemaDrift() {
        List<Problem> problems = new ArrayList<>();
        Map<String, String> onHome = SchemaFingerprint.of(sql.on(HOME));
        for (String node : others) {
            Map<String, String> here = SchemaFingerprint.of(sql.on(node));
            for (String object : differences(onHome, here)) {
                problems.add(new Problem("schema drift", node, null, object, contrast(object, onHome, here)));
            }
        }
        return problems;
    }

    /** A write in flight makes copies differ for a moment, so those that do are compared again under locks. */
    private List<Problem> mismatchedCopies() {
        List<String> suspects =
                compareCopies(null).stream().map(Problem::label).distinct().toList();
        return suspects.isEmpty() ? List.of() : compareCopies("{" + String.join(",", suspects) + "}");
    }

    private List<Problem> compareCopies(@Nullable String labels) {
        String call = "digest_copies(" + literal(labels) + ")";
        List<Problem> problems = new ArrayList<>();
        Map<String, String> onHome = ask(HOME, call);
        for (String node : others) {
            Map<String, String> here = ask(node, call);
            for (String label : differences(onHome, here)) {
                problems.add(new Problem("replica mismatch", node, label, null, contrast(label, onHome, here)));
            }
        }
        return problems;
    }

    private static Set<String> differences(Map<String, String> one, Map<String, String> other) {
        Set<String> keys = new TreeSet<>(one.keySet());
        keys.addAll(other.keySet());
        keys.removeIf(key -> Objects.equals(one.get(key), other.get(key)));
        return keys;
    }

    private static String contrast(String key, Map<String, String> onHome, Map<String, String> here) {
        return "on home: %s\nhere: %s"
                .formatted(onHome.getOrDefault(key, "missing"), here.getOrDefault(key, "missing"));
    }

    private Map<String, String> ask(String node, String call) {
        return Packed.read(
                sql.on(node).value("SELECT cleave." + call), new TypeReference<TreeMap<String, String>>() {});
    }
}
