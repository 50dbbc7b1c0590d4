package dev.cleave.balance;

import static dev.cleave.balance.Samples.equalNodes;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.balance.pilot.Action;
import dev.cleave.balance.pilot.Settings;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Splitting and merging. The property {@code samples} raises the number of seeds. */
class AutomaticBoundsTest {
    private static final int SAMPLES = Integer.getInteger("samples", 3);
    private static final Scheme RANGE = new Scheme.Range(1);
    private static final Settings BY_SIZE = new Settings(20_000, 0, 10_000, false, null);
    private static final Settings BY_LOAD = new Settings(0, 500, 1 << 20, false, null);

    static Stream<Scheme> schemes() {
        return Stream.of(
                RANGE, new Scheme.Range(3), new Scheme.Listed(List.of("eu", "us"), Map.of(), new Scheme.Range(2)));
    }

    @ParameterizedTest
    @MethodSource("schemes")
    void rangesSplitToSizeComeToRestAndMergeBackToTheGivenBounds(Scheme scheme) {
        for (int seed = 0; seed < SAMPLES; seed++) {
            Random random = new Random(seed);
            Flight flight = new Flight(scheme, equalNodes(1), seed, 100, 5000, 6000);
            Placement declared = flight.placement;
            flight.settings = BY_SIZE;
            Map<Position, Long> rows = Samples.rows(scheme, Flight.KEYS);
            rows.replaceAll((key, bytes) -> 1 + random.nextLong(3000));
            flight.sizes = new Sizes(rows);
            flight.fly(ofMinutes(5), key -> 0);
            assertThat(flight.placement.partitions()).allMatch(each -> flight.sizes.bytesIn(each.interval()) <= 20_000);

            flight.done.clear();
            flight.fly(ofMinutes(20), key -> 0);
            assertThat(flight.done).as("seed %d", seed).isEmpty();

            flight.sizes = Sizes.NONE;
            flight.fly(ofMinutes(5), key -> 0);
            assertThat(flight.placement).isEqualTo(declared);
        }
    }

    @Test
    void oneLookChangesFewBoundsHoweverManyBucketsThereAre() {
        Flight flight = new Flight(new Scheme.Range(32), equalNodes(1), 1);
        flight.settings = new Settings(2000, 0, 1000, false, null);
        flight.fly(ofSeconds(10), key -> 0);
        assertThat(flight.bounds).hasSize(64);
        flight.fly(ofSeconds(30), key -> 0);
        flight.sizes = Sizes.NONE;
        flight.fly(ofSeconds(40), key -> 0);
        assertThat(flight.bounds).hasSize(4 * 64 - 64);
    }

    @Test
    void aLoadThatSwingsAroundTheThresholdSplitsOnce() {
        Flight flight = new Flight(RANGE, equalNodes(1), 1);
        flight.settings = BY_LOAD;
        for (int i = 0; i < 20; i++) {
            flight.fly(ofMinutes(1), key -> key >= 300 ? 7 : 0);
            flight.fly(ofMinutes(5), key -> 0);
        }
        assertThat(flight.done).hasSize(1);
        assertThat(flight.bounds.keySet()).singleElement().isIn(flight.keys.subList(347, 354));
        flight.fly(ofMinutes(6), key -> 0);
        assertThat(flight.bounds).isEmpty();
    }

    @Test
    void aHotKeyIsAdvisedOnAndNotSplitWithoutEnd() {
        Flight flight = new Flight(RANGE, equalNodes(1), 1);
        flight.settings = BY_LOAD;
        flight.fly(ofMinutes(40), key -> key == 200 ? 2000 : 0.5);
        assertThat(flight.done).hasSize(2).allMatch(Action.Split.class::isInstance);
        assertThat(flight.advice).extracting(Action.Advise::key).containsOnly(flight.keys.get(200));
    }

    @Test
    void risingKeysAreAdvisedOnAndNotFollowed() {
        Flight flight = new Flight(RANGE, equalNodes(2), 1);
        flight.settings = new Settings(0, 500, 1 << 20, true, null);
        flight.rising = true;
        for (int i = 0; i < 40; i++) {
            int newest = 10 * i;
            flight.fly(ofSeconds(10), key -> key >= newest && key < newest + 10 ? 100 : 0);
        }
        assertThat(flight.done).isEmpty();
        assertThat(flight.advice).extracting(Action.Advise::trouble).containsOnly(Action.Trouble.RISING);
    }

    @Test
    void onlyTheAutopilotMovesRowsForAMergeAndOnlyWhereRowsHaveGone() {
        for (Settings cause : List.of(new Settings(300_000, 0, 0, false, null), BY_LOAD)) {
            Flight flight = new Flight(RANGE, equalNodes(2), 1);
            flight.settings = cause;
            flight.fly(ofMinutes(1), key -> 2);
            Position bound = flight.bounds.keySet().iterator().next();
            flight.placement = flight.placement.with(new Interval(bound, null), "n1");
            flight.sizes = new Sizes(Map.of(flight.keys.get(0), 10L, flight.keys.get(399), 20L));

            flight.settings = BY_SIZE;
            flight.fly(ofMinutes(20), key -> 0);
            assertThat(flight.placement.owners()).containsExactly("n0", "n1");
            flight.settings = new Settings(20_000, 0, 10_000, true, null);
            flight.fly(ofMinutes(1), key -> 0);
            assertThat(flight.placement.partitions()).hasSize(cause.equals(BY_LOAD) ? 2 : 1);
            assertThat(flight.ownerOf(399)).isEqualTo("n1");
        }
    }

    @Test
    void aMergeDoesNotUndoWhatEvensTheLoad() {
        Flight flight = new Flight(RANGE, equalNodes(2), 1);
        flight.settings = new Settings(300_000, 0, 0, false, null);
        flight.fly(ofSeconds(10), key -> 0);
        flight.placement = flight.placement.with(new Interval(flight.keys.get(200), null), "n1");
        flight.settings = new Settings(1 << 30, 2500, 1 << 28, true, null);
        flight.fly(ofMinutes(2), key -> 1);
        assertThat(flight.count(Action.Move.class)).isZero();
        flight.fly(ofMinutes(1), key -> 0);
        assertThat(flight.placement.partitions()).hasSize(1);
    }

    @Test
    void aMoveThatIsAlwaysRefusedHoldsUpNoSplit() {
        Flight flight = new Flight(RANGE, equalNodes(2), 1);
        flight.settings = new Settings(0, 500, 1 << 20, true, null);
        flight.refusesMoves = true;
        flight.fly(ofMinutes(2), key -> 2);
        assertThat(flight.done).singleElement().isInstanceOf(Action.Split.class);
    }
}
