package dev.cleave.balance;

import static dev.cleave.balance.Samples.declared;
import static dev.cleave.balance.Samples.equalNodes;
import static dev.cleave.balance.Samples.isolating;
import static dev.cleave.balance.Samples.nodes;
import static dev.cleave.balance.Samples.partOf;
import static dev.cleave.balance.Samples.positionOf;
import static dev.cleave.balance.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What holds in every scheme. */
class RebalancerTest {
    private static final int SAMPLES = Integer.getInteger("cleave.samples", 8);
    private static final List<String> ZONES = List.of("eu", "us");

    static Stream<Scheme> unzoned() {
        return Stream.of(new Scheme.Hash(false), new Scheme.Ring(256, false), new Scheme.Range(1), new Scheme.Range(4));
    }

    static Stream<Scheme> schemes() {
        return Stream.concat(
                unzoned(),
                unzoned()
                        .filter(inside -> !(inside instanceof Scheme.Ring))
                        .map(inside -> new Scheme.Listed(ZONES, Map.of(), inside)));
    }

    @ParameterizedTest
    @MethodSource("schemes")
    void boundsPinsAndZonesAreKeptAndASecondPlanIsEmpty(Scheme scheme) {
        for (int seed = 0; seed < SAMPLES; seed++) {
            Random random = new Random(seed);
            int keys = random.nextInt(4) == 0 ? random.nextInt(20) : random.nextInt(3000);
            Map<Position, Long> rows = rows(scheme, keys);
            int skew = random.nextInt(3) * 5;
            rows.replaceAll((key, bytes) -> bytes << random.nextInt(skew + 1));
            Sizes sizes = new Sizes(rows);
            Placement start =
                    declared(scheme, random.longs(random.nextInt(8), 0, 4000).toArray());
            for (int key = random.nextInt(3); key > 0; key--) {
                start = isolating(positionOf(scheme, key), "n" + key % 2, start);
            }
            List<Member> nodes = zoned(random);
            Placement before = Rebalancer.balance(scheme, start, sizes, nodes.subList(0, 4));
            Placement after = Rebalancer.balance(scheme, before, sizes, nodes);
            Placement drained = Rebalancer.drain(scheme, after, sizes, nodes, "n1");

            String sample = "seed " + seed;
            assertThat(Rebalancer.balance(scheme, after, sizes, nodes))
                    .as(sample)
                    .isEqualTo(after);
            assertThat(pinned(after)).as(sample).isEqualTo(pinned(start));
            assertThat(pinned(drained)).as(sample).hasSameSizeAs(pinned(start));
            assertThat(drained.owners()).as(sample).doesNotContain("n1");
            assertThat(Transfer.between(after, drained, sizes))
                    .as(sample)
                    .allMatch(transfer -> transfer.source().equals("n1"));
            for (Placement placement : List.of(after, drained)) {
                assertThat(cuts(placement)).as(sample).isEqualTo(cuts(start));
                for (Group group : Group.of(scheme)) {
                    assertThat(placement.overlapping(group.interval()))
                            .as(sample)
                            .allMatch(each -> nodes.stream()
                                    .anyMatch(node -> node.name().equals(each.node())
                                            && node.weight() > 0
                                            && group.admits(node)));
                }
            }
        }
    }

    @ParameterizedTest
    @MethodSource("unzoned")
    void aNodeIsRelievedOfAsMuchAsIsPinnedToIt(Scheme scheme) {
        Map<Position, Long> rows = rows(scheme, 8_500);
        Position large = positionOf(scheme, 42);
        rows.put(large, 1_500_000L);
        Sizes sizes = new Sizes(rows);
        Placement placement =
                Rebalancer.balance(scheme, isolating(large, "n2", declared(scheme)), sizes, equalNodes(4));

        assertThat(placement.ownerOf(large)).isEqualTo("n2");
        assertThat(partOf("n2", placement, sizes)).isCloseTo(0.25, within(0.02));
    }

    @ParameterizedTest
    @MethodSource("unzoned")
    void aKeyLargerThanAShareOrPinnedToANodeWithoutWeightHasItToItself(Scheme scheme) {
        Map<Position, Long> rows = rows(scheme, 2_000);
        Position giant = positionOf(scheme, 42);
        Position busy = positionOf(scheme, 43);
        rows.put(giant, 1L << 40);
        Placement before = isolating(busy, "n3", isolating(giant, "n0", declared(scheme)));
        Placement after = Rebalancer.balance(scheme, before, new Sizes(rows), nodes(1, 1, 1, 0));

        assertThat(after.ownedBy("n0").parts()).containsExactly(Interval.startingWith(giant));
        assertThat(after.ownedBy("n3").parts()).containsExactly(Interval.startingWith(busy));
        assertThat(after.owners()).hasSize(4);
    }

    @ParameterizedTest
    @MethodSource("schemes")
    void whatMovesWithAKeyHoldsItAndLiesInOnePartition(Scheme scheme) {
        Placement placement = isolating(positionOf(scheme, 0), "n1", declared(scheme, 10));
        for (int key = 0; key < 20; key++) {
            Position position = positionOf(scheme, key);
            Interval unit = Rebalancer.unitOf(position, scheme, placement, equalNodes(2));
            assertThat(unit.contains(position)).isTrue();
            assertThat(placement.overlapping(unit)).hasSize(1);
        }
    }

    /** The zones take turns, and each has two nodes with a weight. */
    private static List<Member> zoned(Random random) {
        List<Member> nodes = new ArrayList<>();
        for (int i = 0, count = 4 + random.nextInt(5); i < count; i++) {
            nodes.add(new Member("n" + i, i < 4 ? 1 + random.nextInt(2) : random.nextInt(3), ZONES.get(i % 2)));
        }
        return nodes;
    }

    private static List<Partition> pinned(Placement placement) {
        return placement.partitions().stream().filter(Partition::pinned).toList();
    }

    private static List<Position> cuts(Placement placement) {
        return placement.partitions().stream()
                .filter(Partition::cut)
                .map(each -> each.interval().lower())
                .toList();
    }
}
