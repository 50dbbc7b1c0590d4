package dev.cleave.balance;

import static dev.cleave.balance.Samples.declared;
import static dev.cleave.balance.Samples.equalNodes;
import static dev.cleave.balance.Samples.nodes;
import static dev.cleave.balance.Samples.partMoved;
import static dev.cleave.balance.Samples.partOf;
import static dev.cleave.balance.Samples.positionOf;
import static dev.cleave.balance.Samples.rows;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.Set;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class RangesTest {
    private static final Scheme RANGE = new Scheme.Range(1);
    private static final Sizes SIZES = new Sizes(rows(RANGE, 4000));

    @Test
    void partitionsMoveWholeAndOnlyToANewNode() {
        Placement four = Rebalancer.balance(RANGE, declared(RANGE, every(200, 4000)), SIZES, equalNodes(4));
        Placement five = Rebalancer.balance(RANGE, four, SIZES, equalNodes(5));

        assertThat(five.partitions()).hasSize(20);
        assertThat(Transfer.between(four, five, SIZES))
                .hasSize(4)
                .allMatch(transfer -> transfer.target().equals("n4"));
    }

    @Test
    void emptyPartitionsGoByCountWhereverTheRowsAre() {
        Placement placement = Rebalancer.balance(RANGE, declared(RANGE, every(1000, 12_000)), SIZES, equalNodes(4));

        assertThat(placement.owners()).hasSize(4).allSatisfy(node -> {
            assertThat(partOf(node, placement, SIZES)).isEqualTo(0.25);
            assertThat(placement.partitions())
                    .filteredOn(each -> each.node().equals(node))
                    .hasSize(3);
        });
    }

    @Test
    void aTableWithoutBoundsIsSplitByTheWeights() {
        Placement three = Rebalancer.balance(RANGE, declared(RANGE), SIZES, nodes(1, 2, 1));
        Placement four = Rebalancer.balance(RANGE, three, SIZES, nodes(1, 2, 1, 1));

        assertThat(three.partitions()).hasSize(3);
        assertThat(partOf("n1", three, SIZES)).isCloseTo(0.5, within(0.01));
        assertThat(partMoved(three, four, SIZES)).isCloseTo(0.2, within(0.01));
    }

    @Test
    void aDrainSharesOutOneLargePartition() {
        Placement three = Rebalancer.balance(RANGE, declared(RANGE), SIZES, equalNodes(3));
        Placement two = Rebalancer.drain(RANGE, three, SIZES, equalNodes(3), "n1");
        assertThat(partOf("n0", two, SIZES)).isCloseTo(0.5, within(0.01));
    }

    @Test
    void aFewRowsAreNoReasonToSplit() {
        Placement placement =
                Rebalancer.balance(RANGE, declared(RANGE, 100, 200), new Sizes(rows(RANGE, 9)), equalNodes(3));
        assertThat(placement.partitions()).extracting(Partition::node).containsExactlyInAnyOrder("n0", "n1", "n2");
    }

    @Property(seed = "1", tries = 60)
    void risingKeysReachAsManyNodesAsThereAreBuckets(
            @ForAll @IntRange(min = 2, max = 8) int salt,
            @ForAll @IntRange(min = 2, max = 8) int nodes,
            @ForAll @IntRange(min = 0, max = 3) int thousands,
            @ForAll @IntRange(min = 500, max = 5000) int width) {
        Scheme scheme = new Scheme.Range(salt);
        Sizes sizes = new Sizes(rows(scheme, 1000 * thousands));
        Placement before = Rebalancer.balance(scheme, declared(scheme, every(width, 5000)), sizes, equalNodes(nodes));
        Placement grown = Rebalancer.balance(scheme, before, sizes, equalNodes(nodes + 1));
        Placement drained = Rebalancer.drain(scheme, grown, sizes, equalNodes(nodes + 1), "n0");

        for (long next : new long[] {1000L * thousands, 10_000}) {
            assertThat(ownersFrom(next, scheme, before)).hasSizeGreaterThanOrEqualTo(Math.min(salt, nodes));
            assertThat(ownersFrom(next, scheme, grown)).hasSizeGreaterThanOrEqualTo(Math.min(salt, nodes + 1));
            assertThat(ownersFrom(next, scheme, drained)).hasSizeGreaterThanOrEqualTo(Math.min(salt, nodes));
        }
        for (int node = 0; node <= nodes && thousands > 0; node++) {
            assertThat(partOf("n" + node, grown, sizes) * (nodes + 1)).isCloseTo(1, within(0.201));
        }
    }

    private static Set<String> ownersFrom(long key, Scheme scheme, Placement placement) {
        return LongStream.range(key, key + 100)
                .mapToObj(each -> placement.ownerOf(positionOf(scheme, each)))
                .collect(toSet());
    }

    private static long[] every(int step, int end) {
        return LongStream.iterate(step, bound -> bound < end, bound -> bound + step)
                .toArray();
    }
}
