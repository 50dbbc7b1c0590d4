package dev.cleave.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.model.Keyspace;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.plan.read.Itinerary;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** No merge may pass over a task that has a row to offer. {@code -Dseeds=N} tries more placements. */
class ItineraryTest {
    private static final List<String> NODES = List.of("a", "b", "c", "d");
    private static final List<Long> VALUES = Arrays.asList(Long.MIN_VALUE, -1L, 0L, 255L, 256L, Long.MAX_VALUE, null);
    private static final Map<KeyValue, Integer> GROUPS = Map.of(new KeyValue.Whole(0), 0, new KeyValue.Whole(1), 1);

    private record Row(Long first, Long second, Position position) {}

    @Test
    void aRowComesBeforeATaskOnlyIfItSortsBeforeAllItsRows() {
        int spared = 0;
        for (int seed = 0; seed < Integer.getInteger("seeds", 200); seed++) {
            spared += check(new Random(seed), seed);
        }
        assertThat(spared).isGreaterThan(1000);
    }

    private static int check(Random random, int seed) {
        Scheme range = new Scheme.Range(1 + random.nextInt(3));
        boolean listed = random.nextBoolean();
        PartitionFunction function = new PartitionFunction(
                Collections.nCopies(listed ? 3 : 2, KeyType.INT8),
                listed ? new Scheme.Listed(List.of("x", "y"), GROUPS, range) : range);
        List<Row> rows = rows(function, listed);
        Placement placement = placement(rows, random);
        Plan.SortKey first = new Plan.SortKey(Plan.Ordering.INTEGER, random.nextBoolean(), random.nextBoolean());
        int columns = 1 + random.nextInt(2);
        Plan.Merge merge = new Itinerary(
                        new Keyspace(1, "k", function, placement),
                        Intervals.ALL,
                        Collections.nCopies(columns, KeyType.INT8),
                        List.of(first))
                .merge(NODES.stream().map(node -> new Plan.Task(node, "")).toList(), true);
        Comparator<Row> order = Comparator.comparing(Row::first, order(first.descending(), first.nullsFirst()))
                .thenComparing(
                        row -> columns == 1 ? null : row.second(), order(first.descending(), first.descending()));
        int spared = 0;
        for (int task = 0; task < NODES.size(); task++) {
            List<String> waiting =
                    merge.tasks().stream().skip(task).map(Plan.Task::node).toList();
            Row next = rows.stream()
                    .filter(row -> waiting.contains(placement.ownerOf(row.position())))
                    .min(order)
                    .orElse(null);
            for (Row row : rows) {
                if (next != null
                        && merge.visits().comesBefore(Arrays.asList(binary(row.first()), binary(row.second())), task)) {
                    assertThat(order.compare(row, next)).as("seed %d", seed).isNegative();
                    spared++;
                }
            }
        }
        return spared;
    }

    private static List<Row> rows(PartitionFunction function, boolean listed) {
        List<Row> rows = new ArrayList<>();
        for (long group = 0; group < (listed ? 2 : 1); group++) {
            for (Long first : VALUES) {
                for (Long second : VALUES) {
                    List<KeyValue> key = List.of(value(group), value(first), value(second));
                    rows.add(new Row(first, second, function.positionOf(key.subList(listed ? 0 : 1, 3))));
                }
            }
        }
        return rows;
    }

    /** Bounds lie at keys, and at any prefix of a key's position. */
    private static Placement placement(List<Row> rows, Random random) {
        Placement placement = Placement.allOn(NODES.get(0));
        List<Position> bounds = random.ints(1 + random.nextInt(6), 0, rows.size())
                .mapToObj(i -> rows.get(i).position().hex())
                .map(hex -> Position.ofHex(hex.substring(0, Math.min(hex.length(), 2 + 2 * random.nextInt(30)))))
                .sorted()
                .toList();
        for (Position bound : bounds) {
            placement = placement.with(new Interval(bound, null), NODES.get(random.nextInt(NODES.size())));
        }
        return placement;
    }

    private static Comparator<Long> order(boolean descending, boolean nullsFirst) {
        Comparator<Long> values = descending ? Comparator.reverseOrder() : Comparator.naturalOrder();
        return nullsFirst ? Comparator.nullsFirst(values) : Comparator.nullsLast(values);
    }

    private static KeyValue value(Long number) {
        return number == null ? KeyValue.NULL : new KeyValue.Whole(number);
    }

    private static byte[] binary(Long number) {
        return number == null
                ? null
                : ByteBuffer.allocate(Long.BYTES).putLong(number).array();
    }
}
