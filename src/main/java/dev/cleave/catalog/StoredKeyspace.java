package dev.cleave.catalog;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.cleave.model.Keyspace;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Partition;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A row of {@code cleave.keyspace} with its partitions and strays, as {@code cleave.map} gives it. */
record StoredKeyspace(
        int id,
        String name,
        List<Integer> types,
        String scheme,
        boolean tags,
        int vnodes,
        int salt,
        @Nullable String inside,
        List<String> zones,
        Map<String, Integer> members,
        Partitions partitions,
        Map<String, List<Interval>> strays,
        List<Interval> dropped) {
    /** By column, which home writes much sooner than an object for each of a ring's thousands. */
    record Partitions(List<Position> lowers, List<String> nodes, List<Boolean> cut, List<Boolean> pinned) {
        Placement toPlacement() {
            return new Placement(
                    IntStream.range(0, lowers.size()).mapToObj(this::get).toList());
        }

        private Partition get(int i) {
            Interval interval = new Interval(lowers.get(i), i + 1 < lowers.size() ? lowers.get(i + 1) : null);
            return new Partition(interval, nodes.get(i), cut.get(i), pinned.get(i));
        }
    }

    Keyspace toKeyspace() {
        List<KeyType> keyTypes =
                types.stream().map(oid -> requireNonNull(KeyType.ofOid(oid))).toList();
        return new Keyspace(
                id,
                name,
                new PartitionFunction(keyTypes, schemeCalled(scheme, keyTypes.get(0))),
                partitions.toPlacement(),
                strays.entrySet().stream().collect(toMap(Map.Entry::getKey, node -> new Intervals(node.getValue()))),
                new Intervals(dropped));
    }

    private Scheme schemeCalled(String called, KeyType first) {
        return switch (called) {
            case "hash" -> new Scheme.Hash(tags);
            case "ring" -> new Scheme.Ring(vnodes, tags);
            case "range" -> new Scheme.Range(salt);
            case "list" ->
                new Scheme.Listed(
                        zones,
                        members.entrySet().stream()
                                .collect(toMap(member -> valueOf(first, member.getKey()), Map.Entry::getValue)),
                        schemeCalled(requireNonNull(inside), first));
            default -> throw new IllegalStateException("there is no scheme " + called);
        };
    }

    /** The inverse of {@link KeyValue#ordered}. */
    private static KeyValue valueOf(KeyType type, String hex) {
        Position ordered = Position.ofHex(hex);
        if (ordered.index() != KeyValue.PRESENT) {
            return KeyValue.NULL;
        }
        return type == KeyType.TEXT || type == KeyType.UUID
                ? new KeyValue.Bytes(HexFormat.of().parseHex(hex, 2, hex.length() - 2))
                : new KeyValue.Whole(ordered.rest().token());
    }
}
