package dev.cleave.plan;

import static dev.cleave.partition.KeyType.DATE;
import static dev.cleave.partition.KeyType.INT8;
import static dev.cleave.partition.KeyType.TEXT;
import static dev.cleave.partition.KeyType.TIMESTAMPTZ;
import static dev.cleave.partition.KeyType.UUID;
import static java.util.stream.Collectors.toMap;

import dev.cleave.model.Cluster;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The tables of {@code keys-schema.sql}, in keyspaces of every scheme. */
final class PaperSchemes {
    private static final Scheme RANGE = new Scheme.Range(1);

    private final PaperCluster paper;
    private Cluster cluster;

    private PaperSchemes(PaperCluster paper) {
        this.paper = paper;
        this.cluster = paper.cluster;
    }

    static Cluster of(PaperCluster paper) {
        Scripts.statements("keys-schema.sql").forEach(paper.home::run);
        return new PaperSchemes(paper).layOut();
    }

    private Cluster layOut() {
        Position february = at(TIMESTAMPTZ, "2026-02-01T00:00Z");
        Position second = Position.ofIndex(1);
        Position[] thirds = {Position.ofToken(Long.MIN_VALUE / 3), Position.ofToken(Long.MAX_VALUE / 3)};
        Scheme regions = new Scheme.Listed(
                List.of("eu", "us"),
                Map.of(TEXT.readText("DE"), 0, TEXT.readText("FR"), 0, TEXT.readText("US"), 1),
                new Scheme.Hash(false));
        add("logs", "at", RANGE, List.of(TIMESTAMPTZ), february, at(TIMESTAMPTZ, "2026-03-01T00:00Z"));
        add("days", "day", RANGE, List.of(DATE), at(DATE, "2026-02-01"), at(DATE, "2026-03-01"));
        Position hundred = at(INT8, "100");
        add(
                "clicks",
                "id",
                new Scheme.Range(2),
                List.of(INT8),
                Position.ofIndex(0).then(hundred),
                second,
                second.then(hundred));
        add("words names", "word", RANGE, List.of(TEXT), at(TEXT, "g"), at(TEXT, "p"));
        add("tagged", "word", new Scheme.Hash(true), List.of(TEXT), thirds);
        add("reversed", "id", RANGE, List.of(UUID), at(UUID, "80000000-0000-0000-0000-000000000000"));
        add(
                "series",
                "device at",
                RANGE,
                List.of(INT8, TIMESTAMPTZ),
                at(INT8, "5").then(february),
                at(INT8, "9"));
        add("pairs twins watched", "a b", new Scheme.Hash(false), List.of(INT8, INT8), thirds);
        add(
                "people homes",
                "region id",
                regions,
                List.of(TEXT, INT8),
                Position.ofIndex(0).then(Position.ofToken(0)),
                second);
        return cluster;
    }

    private void add(String tables, String key, Scheme scheme, List<KeyType> types, Position... bounds) {
        Keyspace keyspace = new Keyspace(
                cluster.keyspaces().size(), tables, new PartitionFunction(types, scheme), paper.dealt(List.of(bounds)));
        cluster = paper.with(
                cluster,
                keyspace,
                Stream.of(tables.split(" ")).collect(toMap(table -> table, table -> List.of(key.split(" ")))));
    }

    private static Position at(KeyType type, String value) {
        return type.readText(value).ordered();
    }
}
