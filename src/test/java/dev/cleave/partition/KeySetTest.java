package dev.cleave.partition;

import static dev.cleave.partition.KeyType.INT8;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Sets with more combinations than can be written down stay small, and lose no key. */
class KeySetTest {
    private static final int MANY = 2_000;

    @Test
    void longListsOnSeveralColumnsAreNotMultipliedOut() {
        KeySet keys = list(0).and(list(1)).and(list(2));
        for (Scheme scheme : List.of(new Scheme.Hash(false), new Scheme.Range(1), new Scheme.Range(256))) {
            PartitionFunction function = new PartitionFunction(List.of(INT8, INT8, INT8), scheme);
            Intervals positions = keys.positions(function);
            assertThat(positions.parts()).hasSizeLessThanOrEqualTo(MANY);
            assertThat(positions.contains(function.positionOf(key(0, 3_998, 100))))
                    .isTrue();
            assertThat(positions.contains(function.positionOf(key(3_998, 0, 0))))
                    .isTrue();
        }
    }

    @Test
    void ofTwoLongDisjunctionsOneStillPrunes() {
        PartitionFunction function = new PartitionFunction(List.of(INT8, INT8), new Scheme.Range(1));
        KeySet pairs = KeySet.union(LongStream.range(0, MANY)
                .mapToObj(KeyValue.Whole::new)
                .map(value -> KeySet.where(0, Values.of(value)).and(KeySet.where(1, Values.of(value))))
                .toList());
        Intervals positions = pairs.and(pairs).positions(function);
        assertThat(positions.contains(function.positionOf(key(7, 7)))).isTrue();
        assertThat(positions.contains(function.positionOf(key(7, 8)))).isFalse();
    }

    private static KeySet list(int column) {
        return KeySet.where(
                column,
                new Values.Among(LongStream.range(0, MANY)
                        .<KeyValue>mapToObj(i -> new KeyValue.Whole(2 * i))
                        .collect(toSet())));
    }

    private static List<KeyValue> key(long... columns) {
        return LongStream.of(columns).<KeyValue>mapToObj(KeyValue.Whole::new).toList();
    }
}
