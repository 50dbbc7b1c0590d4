package dev.cleave.balance;

import static dev.cleave.balance.Samples.equalNodes;
import static dev.cleave.balance.Samples.nodes;
import static dev.cleave.balance.Samples.partMoved;
import static dev.cleave.balance.Samples.partOf;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RingTest {
    private static final Scheme RING = new Scheme.Ring(256, false);
    private static final Sizes SIZES = new Sizes(Samples.rows(RING, 20_000));

    @Property(seed = "1", tries = 8)
    void aJoiningNodeTakesFromAllAndALeavingOneGivesToAll(@ForAll @IntRange(min = 2, max = 20) int count) {
        Placement before = ring(equalNodes(count));
        Placement after = Rebalancer.balance(RING, before, SIZES, equalNodes(count + 1));

        List<Transfer> transfers = Transfer.between(before, after, SIZES);
        assertThat(transfers).allMatch(transfer -> transfer.target().equals("n" + count));
        assertThat(transfers.stream().map(Transfer::source).collect(toSet())).hasSize(count);
        assertThat(partMoved(before, after, SIZES) * (count + 1)).isCloseTo(1, within(0.2));
        assertThat(Rebalancer.drain(RING, after, SIZES, equalNodes(count + 1), "n" + count))
                .isEqualTo(before);
    }

    @ParameterizedTest
    @ValueSource(doubles = {Double.MIN_VALUE, 1e-9, 1, 100, 250_000})
    void sharesFollowWeightsOfAnyMagnitude(double unit) {
        Placement placement = ring(nodes(unit, 3 * unit, 0));

        assertThat(placement.owners()).containsExactlyInAnyOrder("n0", "n1");
        assertThat(placement.partitions()).hasSizeLessThan(8192);
        assertThat(partOf("n1", placement, SIZES)).isCloseTo(0.75, within(unit < 1 ? 0.2 : 0.04));
    }

    @Test
    void theLightestNodeHasOnePoint() {
        assertThat(ring(nodes(1e6, 1e-6)).ownedBy("n1").parts()).hasSize(1);
    }

    @Test
    void aTokenFindsItsOwnerOnALargeRing() {
        Placement placement = ring(equalNodes(200));
        new Random(1)
                .longs(10_000)
                .forEach(token ->
                        assertThat(placement.ownerOf(token)).isEqualTo(placement.ownerOf(Position.ofToken(token))));
        for (Partition arc : placement.partitions()) {
            long first = arc.interval().lower().token();
            assertThat(placement.ownerOf(first)).isEqualTo(arc.node());
            assertThat(placement.ownerOf(first - 1)).isEqualTo(placement.ownerOf(Position.ofToken(first - 1)));
        }
    }

    private static Placement ring(List<Member> nodes) {
        return Rebalancer.balance(RING, Placement.allOn("n0"), Sizes.NONE, nodes);
    }
}
