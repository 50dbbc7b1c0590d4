package dev.cleave.partition;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class PlacementTest {

    @Property(seed = "1")
    void aTokenLiesInItsSlot(@ForAll long token) {
        int slot = Slots.of(token);
        assertThat(token).isBetween(Slots.firstToken(slot), Slots.lastToken(slot));
        assertThat(Slots.of(Slots.lastToken(slot) + 1)).isEqualTo((slot + 1) % Slots.COUNT);
    }

    @Property(seed = "1", tries = 200)
    void aTokenAndItsPositionHaveOneOwner(@ForAll Set<Long> bounds, @ForAll long other) {
        Placement placement = Placement.allOn("first");
        for (long bound : new TreeSet<>(bounds)) {
            placement = placement.with(from(bound), "from " + bound);
        }
        assertThat(placement.ownerOf(other)).isEqualTo(placement.ownerOf(Position.ofToken(other)));
        for (long bound : bounds) {
            assertThat(placement.ownerOf(bound)).isEqualTo("from " + bound);
            assertThat(placement.ownerOf(bound - 1)).isEqualTo(placement.ownerOf(Position.ofToken(bound - 1)));
        }
    }

    @Test
    void equalsAnotherWithTheSameOwners() {
        assertThat(new Placement(List.of(new Partition(before(8), "a"), new Partition(from(8), "a"))))
                .isEqualTo(Placement.allOn("a"))
                .isNotEqualTo(Placement.allOn("b"));
    }

    @Test
    void rejectsPartitionsThatDoNotCoverEachPositionOnce() {
        for (List<Interval> intervals : List.of(
                List.<Interval>of(),
                List.of(before(1)),
                List.of(Interval.ALL, Interval.ALL),
                List.of(before(1), from(0)),
                List.of(before(1), from(2)))) {
            List<Partition> partitions =
                    intervals.stream().map(each -> new Partition(each, "a")).toList();
            assertThatIllegalArgumentException().isThrownBy(() -> new Placement(partitions));
        }
    }

    private static Interval before(long token) {
        return new Interval(Position.START, Position.ofToken(token));
    }

    private static Interval from(long token) {
        return new Interval(Position.ofToken(token), null);
    }
}
