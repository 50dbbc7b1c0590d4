package dev.cleave.balance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import dev.cleave.partition.Slots;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class HashTest {
    private static final Scheme HASH = new Scheme.Hash(false);
    private static final Placement ON_FIRST = Placement.allOn("n0");

    @Test
    void aFifthNodeTakesAFifthAndNothingElseMoves() {
        Sizes sizes = sizes(keys(new Random(1), 200_000, 0));
        Placement four = balance(ON_FIRST, sizes, weights(List.of(1, 1, 1, 1)));
        Placement five = balance(four, sizes, weights(List.of(1, 1, 1, 1, 1)));

        List<Transfer> transfers = Transfer.between(four, five, sizes);
        assertThat(four.partitions()).hasSize(4);
        assertThat(transfers).hasSize(4).allMatch(transfer -> transfer.target().equals("n4"));
        assertThat(bytes(transfers) / total(sizes)).isCloseTo(0.2, within(0.002));
    }

    @Property(seed = "1", tries = 40)
    void manyKeysEndNearTheirSharesByMovingOnlyTheSurplus(
            @ForAll @Size(min = 1, max = 12) List<@IntRange(min = 0, max = 5) Integer> given, @ForAll long seed) {
        Random random = new Random(seed);
        Map<String, Double> weights = weights(given);
        weights.merge("n0", 1.0, Double::sum);
        Sizes sizes = sizes(keys(random, 100_000, 0));
        Placement before = scattered(random, weights.size());
        Placement after = balance(before, sizes, weights);

        double surplus = 0;
        for (String node : weights.keySet()) {
            double share = total(sizes) * part(weights, node);
            assertThat(load(after, sizes, node)).isBetween(0.94 * share, 1.03 * share);
            surplus += Math.max(0, load(before, sizes, node) - share);
        }
        assertThat(bytes(Transfer.between(before, after, sizes))).isLessThan(surplus + 0.01 * total(sizes));
        assertThat(after.partitions().size())
                .isLessThanOrEqualTo(before.partitions().size() + 2 * weights.size());
    }

    @Property(seed = "2", tries = 80)
    void anyKeysSettleAndLeaveTheNodesWithoutWeight(
            @ForAll @Size(min = 1, max = 8) List<@IntRange(min = 0, max = 3) Integer> given,
            @ForAll @IntRange(min = 1, max = 300) int keys,
            @ForAll long seed) {
        Random random = new Random(seed);
        Map<String, Double> weights = weights(given);
        weights.merge("n0", 1.0, Double::sum);
        Sizes sizes = sizes(keys(random, keys, random.nextInt(20)));
        Placement after = balance(scattered(random, weights.size()), sizes, weights);

        assertThat(after.owners()).allMatch(node -> weights.get(node) > 0);
        assertThat(balance(after, sizes, weights)).isEqualTo(after);
    }

    @Property(seed = "3", tries = 40)
    void aDrainTakesEverythingFromOneNodeAndNothingFromOthers(
            @ForAll @IntRange(min = 2, max = 8) int nodes,
            @ForAll @IntRange(min = 0, max = 2000) int keys,
            @ForAll long seed) {
        Random random = new Random(seed);
        Map<String, Double> weights = weights(random.ints(nodes, 1, 4).boxed().toList());
        weights.put("n1", 0.0);
        Sizes sizes = sizes(keys(random, keys, random.nextInt(20)));
        Placement before = scattered(random, nodes);
        Placement after = Rebalancer.drain(HASH, before, sizes, members(weights), "n1");

        assertThat(after.owners()).doesNotContain("n1");
        assertThat(Transfer.between(before, after, sizes))
                .allMatch(transfer -> transfer.source().equals("n1"));
    }

    @Test
    void anotherEstimateOfTheSameRowsMovesNothing() {
        Random random = new Random(4);
        long[] bytes = keys(random, 100_000, 0);
        Map<String, Double> weights = weights(List.of(1, 2, 1, 1));
        Placement balanced = balance(ON_FIRST, sizes(bytes), weights);
        Arrays.setAll(bytes, slot -> (long) (bytes[slot] * 2 * random.nextDouble()));
        assertThat(balance(balanced, sizes(bytes), weights)).isEqualTo(balanced);
    }

    @Property(seed = "4", tries = 10)
    void anEmptyKeyspaceGetsOneRunForEachNode(
            @ForAll @Size(min = 1, max = 40) List<@IntRange(min = 1000, max = 99_999) Integer> given) {
        Map<String, Double> weights = weights(given);
        assertThat(balance(ON_FIRST, Sizes.NONE, weights).partitions())
                .hasSameSizeAs(given)
                .allSatisfy(run -> assertThat((double) slotsIn(run.interval()))
                        .isCloseTo(part(weights, run.node()) * Slots.COUNT, within(1.0)));
    }

    @Test
    void fewRowsAreBalancedBySlots() {
        Sizes sizes = sizes(keys(new Random(5), 3, 0));
        Placement placement = balance(ON_FIRST, sizes, weights(List.of(1, 1, 1, 1)));
        assertThat(placement.partitions())
                .hasSize(4)
                .allSatisfy(run -> assertThat(slotsIn(run.interval())).isCloseTo(4096, within(150)));
    }

    @Test
    void aGiantKeyGetsANodeToItselfAndTheOthersShareTheRest() {
        long[] bytes = keys(new Random(6), 50_000, 0);
        double rest = Arrays.stream(bytes).sum();
        bytes[5000] = 1L << 40;
        Sizes sizes = sizes(bytes);
        Placement placement = balance(ON_FIRST, sizes, weights(List.of(1, 1, 1)));

        String host = placement.ownerOf(Slots.firstToken(5000));
        assertThat(placement.owners())
                .filteredOn(node -> !node.equals(host))
                .hasSize(2)
                .allSatisfy(
                        node -> assertThat(load(placement, sizes, node) / rest).isCloseTo(0.5, within(0.02)));
    }

    @Test
    void runsStayFewHoweverOftenTheWeightsChange() {
        Random random = new Random(7);
        Sizes sizes = sizes(keys(random, 50_000, 0));
        Placement placement = ON_FIRST;
        for (int round = 0; round < 100; round++) {
            placement = balance(
                    placement, sizes, weights(random.ints(5, 1, 5).boxed().toList()));
        }
        assertThat(placement.partitions().size()).isLessThan(20);
    }

    private static Placement balance(Placement now, Sizes sizes, Map<String, Double> weights) {
        return Rebalancer.balance(HASH, now, sizes, members(weights));
    }

    private static List<Member> members(Map<String, Double> weights) {
        return weights.entrySet().stream()
                .map(node -> new Member(node.getKey(), node.getValue()))
                .toList();
    }

    private static Sizes sizes(long[] bytesBySlot) {
        Map<Position, Long> sample = new HashMap<>();
        for (int slot = 0; slot < Slots.COUNT; slot++) {
            if (bytesBySlot[slot] > 0) {
                sample.put(Position.ofToken(Slots.firstToken(slot)), bytesBySlot[slot]);
            }
        }
        return new Sizes(sample);
    }

    private static int slotsIn(Interval run) {
        Position upper = run.upper();
        return (upper == null ? Slots.COUNT : Slots.of(upper.token()))
                - Slots.of(run.lower().token());
    }

    /** Keys of 500 bytes, each doubled a random number of times up to the skew. */
    private static long[] keys(Random random, int count, int skew) {
        long[] bytes = new long[Slots.COUNT];
        for (int key = 0; key < count; key++) {
            bytes[random.nextInt(Slots.COUNT)] += 500L << random.nextInt(skew + 1);
        }
        return bytes;
    }

    private static Placement scattered(Random random, int nodes) {
        Placement placement = ON_FIRST;
        for (int cuts = random.nextInt(12); cuts > 0; cuts--) {
            int first = random.nextInt(Slots.COUNT);
            int last = Math.min(Slots.COUNT - 1, first + random.nextInt(5000));
            placement = placement.with(
                    new Interval(
                            first == 0 ? Position.START : Position.ofToken(Slots.firstToken(first)),
                            Position.ofToken(Slots.lastToken(last)).next()),
                    "n" + random.nextInt(nodes));
        }
        return placement;
    }

    private static Map<String, Double> weights(List<Integer> given) {
        Map<String, Double> weights = new LinkedHashMap<>();
        given.forEach(weight -> weights.put("n" + weights.size(), (double) weight));
        return weights;
    }

    private static double part(Map<String, Double> weights, String node) {
        return weights.get(node) / weights.values().stream().reduce(0.0, Double::sum);
    }

    private static double load(Placement placement, Sizes sizes, String node) {
        return placement.partitions().stream()
                .filter(run -> run.node().equals(node))
                .mapToLong(run -> sizes.bytesIn(run.interval()))
                .sum();
    }

    private static double total(Sizes sizes) {
        return sizes.bytesIn(Interval.ALL);
    }

    private static double bytes(List<Transfer> transfers) {
        return transfers.stream().mapToLong(Transfer::bytes).sum();
    }
}
