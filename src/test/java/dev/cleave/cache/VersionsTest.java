package dev.cleave.cache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.partition.KeyValue;
import dev.cleave.plan.cache.Slice;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class VersionsTest {
    private final Random random = new Random(8);
    private final Versions versions = new Versions();

    @Test
    void aWriteOutdatesExactlyTheReadsThatItCanMeet() {
        for (int i = 0; i < Integer.getInteger("samples", 5_000); i++) {
            Slice read = anySlice();
            Slice written = anySlice();
            Versions.Basis basis = versions.basisOf(List.of(read));
            write(written);
            assertThat(basis.holds()).as("%s after %s", read, written).isEqualTo(!canMeet(read, written));

            write(anySlice());
            assertThat(basis.holds() && canMeet(read, written)).isFalse();
            assertThat(versions.basisOf(List.of(read)).holds()).isTrue();
        }
    }

    @Test
    void aWriteInDoubtOutdatesLaterReadsUntilItIsSettled() {
        Slice table = Slice.whole(20_000);
        long before = System.nanoTime();
        versions.doubt(cellsOf(table));
        write(table);
        versions.settledAsOf(before);
        Versions.Basis meanwhile = versions.basisOf(List.of(table));
        assertThat(meanwhile.holds()).isFalse();
        assertThat(versions.basisOf(List.of(Slice.whole(20_001))).holds()).isTrue();

        versions.settledAsOf(System.nanoTime() + 1);
        assertThat(meanwhile.holds()).isFalse();
        assertThat(versions.basisOf(List.of(table)).holds()).isTrue();
    }

    private void write(Slice slice) {
        versions.raise(cellsOf(slice));
    }

    private static Set<Integer> cellsOf(Slice slice) {
        Set<Integer> cells = new HashSet<>();
        Versions.addCells(slice, cells);
        return cells;
    }

    private static boolean canMeet(Slice one, Slice other) {
        return one.table() == other.table()
                && one.values().entrySet().stream()
                        .noneMatch(column -> Collections.disjoint(
                                column.getValue(), other.values().getOrDefault(column.getKey(), column.getValue())));
    }

    private Slice anySlice() {
        int table = 20_000 + random.nextInt(2);
        if (random.nextInt(10) == 0) {
            return Slice.whole(table);
        }
        Map<Integer, List<KeyValue>> values = new HashMap<>();
        for (int column = 0; column < 2; column++) {
            int count = random.nextInt(3);
            if (count > 0) {
                values.put(
                        column,
                        random.longs(count, 0, 3)
                                .<KeyValue>mapToObj(KeyValue.Whole::new)
                                .toList());
            }
        }
        return new Slice(table, 2, values);
    }
}
