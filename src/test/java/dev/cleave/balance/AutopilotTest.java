package dev.cleave.balance;

import static dev.cleave.balance.Flight.KEYS;
import static dev.cleave.balance.Samples.equalNodes;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.balance.pilot.Action;
import dev.cleave.balance.pilot.Settings;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Moving and isolating. The property {@code samples} raises the number of seeds. */
class AutopilotTest {
    private static final int SAMPLES = Integer.getInteger("samples", 3);
    private static final Scheme HASH = new Scheme.Hash(false);

    static Stream<Scheme> schemes() {
        return Stream.of(HASH, new Scheme.Ring(64, false), new Scheme.Range(1), new Scheme.Range(4));
    }

    @ParameterizedTest
    @MethodSource("schemes")
    void aZipfLoadIsEvenedOutAndThenLeftAlone(Scheme scheme) {
        for (int seed = 0; seed < SAMPLES; seed++) {
            Random random = new Random(seed);
            double[] weights =
                    random.ints(2 + seed % 5, 1, seed % 2 + 2).asDoubleStream().toArray();
            Flight flight = new Flight(scheme, Samples.nodes(weights), seed).spread();
            IntToDoubleFunction rates = zipf(0.8 + 0.7 * random.nextDouble(), random);
            double floor = IntStream.range(0, KEYS).mapToDouble(rates).max().orElseThrow()
                    / 2000
                    * Arrays.stream(weights).sum()
                    / Arrays.stream(weights).max().orElseThrow();

            flight.fly(ofMinutes(5), rates);
            assertThat(flight.busiest(rates)).as("seed %d", seed).isLessThan(Math.max(1.2, floor + 0.15));
            flight.fly(ofMinutes(35), rates);
            assertThat(flight.count(Action.Move.class)).as("seed %d", seed).isLessThanOrEqualTo(3);
        }
    }

    @Test
    void aWhaleIsIsolatedAndAdvisedOnAndInTheEndReleased() {
        Flight flight = new Flight(HASH, equalNodes(4), 1).spread();
        IntToDoubleFunction rates = key -> key == 42 ? 800 : 3;
        flight.fly(ofMinutes(30), rates);
        assertThat(flight.pins).containsExactly(flight.keys.get(42));
        assertThat(flight.busiest(rates)).isLessThan(1.65);
        assertThat(flight.advice).extracting(Action.Advise::key).containsOnly(flight.keys.get(42));
        assertThat(flight.count(Action.Move.class)).isEqualTo(1);

        flight.fly(ofMinutes(9), key -> 0);
        assertThat(flight.pins).hasSize(1);
        flight.fly(ofMinutes(2), key -> 0);
        assertThat(flight.placement.partitions()).noneMatch(Partition::pinned);
    }

    @Test
    void anEvenOrAQuietClusterIsLeftAlone() {
        for (double rate : new double[] {0.2, 0.5, 20}) {
            Flight flight = new Flight(new Scheme.Range(1), equalNodes(4), 1).spread();
            flight.fly(ofHours(1), key -> rate);
            flight.fly(ofMinutes(5), key -> key < 30 ? 1 : 0);
            assertThat(flight.done).isEmpty();
        }
    }

    @Test
    void aBurstOrAWanderingHotSpotIsNotChased() {
        Flight flight = new Flight(new Scheme.Range(1), equalNodes(4), 1).spread();
        for (int i = 0; i < 100; i++) {
            int spot = i % 10 * 40;
            flight.fly(ofSeconds(10), key -> key >= spot && key < spot + 20 ? 50 : 1);
        }
        assertThat(flight.done).isEmpty();
    }

    @Test
    void aLongMoveWaitsForALastingSkew() {
        Flight flight = new Flight(HASH, equalNodes(2), 1);
        flight.settings = new Settings(0, 0, 0, true, 1024L);
        flight.fly(ofMinutes(2), key -> 5);
        assertThat(flight.done).isEmpty();
        flight.fly(ofMinutes(2), key -> 5);
        assertThat(flight.count(Action.Move.class)).isEqualTo(1);
    }

    @Test
    void scansFollowNoKeyAndSoMoveNothing() {
        Flight flight = new Flight(HASH, Samples.nodes(1, 1, 3), 1).spread();
        flight.scans = Map.of("n0", 500.0, "n1", 500.0, "n2", 500.0);
        flight.fly(ofMinutes(5), key -> 0);
        assertThat(flight.done).isEmpty();
    }

    @Test
    void anAdministratorsPinsAndHoldsAndANodeOfWeightZeroAreRespected() {
        Flight flight = new Flight(new Scheme.Range(1), Samples.nodes(1, 1, 1, 0), 1);
        flight.placement = Samples.isolating(flight.keys.get(1), "n0", flight.placement)
                .with(new Interval(flight.keys.get(300), null), "n3");
        flight.held = Intervals.of(Interval.startingWith(flight.keys.get(2)));
        flight.fly(ofMinutes(30), key -> key == 1 || key == 2 ? 400 : 3);
        assertThat(IntStream.of(1, 2).mapToObj(flight::ownerOf)).containsOnly("n0");
        assertThat(IntStream.range(3, 300).mapToObj(flight::ownerOf))
                .contains("n1", "n2")
                .doesNotContain("n3");
        assertThat(IntStream.range(300, KEYS).mapToObj(flight::ownerOf)).containsOnly("n3");
        assertThat(flight.pins).isEmpty();
    }

    @Test
    void aListIsEvenedWithinItsZonesOnceItLiesInThem() {
        Scheme list = new Scheme.Listed(List.of("eu", "us"), Map.of(), HASH);
        List<Member> nodes = List.of(
                new Member("n0", 1, "eu"),
                new Member("n1", 1, "eu"),
                new Member("n2", 1, "us"),
                new Member("n3", 1, "us"));
        Flight flight = new Flight(list, nodes, 1);
        flight.fly(ofMinutes(1), key -> 5);
        assertThat(flight.done).isEmpty();

        Placement spread = flight.spread().placement;
        IntToDoubleFunction rates = key -> spread.ownerOf(flight.keys.get(key)).equals("n0") ? 20 : 2;
        flight.fly(ofMinutes(30), rates);
        assertThat(flight.count(Action.Move.class)).isEqualTo(1);
        assertThat(Transfer.between(spread, flight.placement, Sizes.NONE))
                .allMatch(each -> each.source().equals("n0") && each.target().equals("n1"));
    }

    /** 2,000 requests a second, with the ranks dealt at random. */
    private static IntToDoubleFunction zipf(double exponent, Random random) {
        List<Double> weights = new ArrayList<>(IntStream.rangeClosed(1, KEYS)
                .mapToObj(rank -> Math.pow(rank, -exponent))
                .toList());
        Collections.shuffle(weights, random);
        double total = weights.stream().reduce(0.0, Double::sum);
        return key -> 2000 * weights.get(key) / total;
    }
}
