package dev.cleave.balance;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import dev.cleave.partition.Slots;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Balances the scheme {@code hash}, by whole slots. */
final class HashSlots {
    /** Every slot counts as this many bytes more, for the rows to come. It decides while a keyspace is nearly empty. */
    private static final long BYTES_TO_COME = 16;

    private final Group group;

    HashSlots(Group group) {
        this.group = group;
    }

    List<Piece> balance(List<Piece> partitions, Sizes sizes, Map<String, Double> weights) {
        List<Piece> slots = partitions.stream()
                .flatMap(each ->
                        each.cutAt(edgesIn(each.interval()), part -> sizes.bytesIn(part) + BYTES_TO_COME).stream())
                .toList();
        boolean afresh = sizes.isEmpty()
                && partitions.stream()
                        .allMatch(each -> !each.fixed() || each.partition().pinned());
        return afresh ? oneRunEach(slots, weights) : Runs.balance(Shares.capped(slots, weights), weights);
    }

    Interval slotOf(Position key) {
        int slot = numberOf(key);
        return new Interval(
                slot == 0 ? group.interval().lower() : startOf(slot),
                slot == Slots.COUNT - 1 ? group.interval().upper() : startOf(slot + 1));
    }

    private List<Piece> oneRunEach(List<Piece> slots, Map<String, Double> weights) {
        double total = weights.values().stream().reduce(0.0, Double::sum);
        double given = 0;
        List<String> owners = new ArrayList<>();
        for (Map.Entry<String, Double> node : weights.entrySet()) {
            given += node.getValue();
            while (owners.size() < Math.round(given / total * Slots.COUNT)) {
                owners.add(node.getKey());
            }
        }
        return slots.stream()
                .map(slot -> slot.fixed()
                        ? slot
                        : slot.on(owners.get(numberOf(slot.interval().lower()))))
                .toList();
    }

    /** Where slots start inside the interval. */
    private List<Position> edgesIn(Interval interval) {
        return IntStream.range(numberOf(interval.lower()) + 1, Slots.COUNT)
                .mapToObj(this::startOf)
                .takeWhile(interval::contains)
                .toList();
    }

    private int numberOf(Position position) {
        return Slots.of(group.inside(position).token());
    }

    private Position startOf(int slot) {
        return group.prefix().then(Position.ofToken(Slots.firstToken(slot)));
    }
}
