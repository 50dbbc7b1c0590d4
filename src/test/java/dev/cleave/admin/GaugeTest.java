package dev.cleave.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.balance.Demand;
import dev.cleave.balance.pilot.Charge;
import dev.cleave.balance.pilot.Settings;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** How often rows are read, where a sample takes a second and ranges split at 8,000 bytes. */
class GaugeTest {
    private final Keyspace keyspace = new Keyspace(
            0, "k", new PartitionFunction(List.of(KeyType.INT8), new Scheme.Range(1)), Placement.allOn("home"));
    private final Charge charge = new Charge(
            Workloads.of(keyspace, Demand.NONE),
            new Settings(8000, 0, 2000, false, null),
            List.of(),
            Map.of(),
            List.of(),
            Intervals.NONE,
            Intervals.NONE);

    private Instant now = Instant.EPOCH;
    private long rows;
    private long updates;
    private int samples;
    private final Gauge gauge = new Gauge(
            () -> now,
            node -> sql -> List.of(List.of("" + 100 * rows, "" + rows, "" + rows, "" + updates)),
            measured -> {
                samples++;
                now = now.plusSeconds(1);
                return Sizes.NONE;
            });

    @Test
    void aSmallKeyspaceIsNeverReadAndAnIdleOneOnce() {
        rows = 80;
        assertThat(samplesInAnHour(() -> updates++)).isZero();
        rows = 1000;
        assertThat(samplesInAnHour(() -> {})).isEqualTo(1);
    }

    @Test
    void updatesAloneAreFollowedSlowlyAndGrowthTakesAFiftiethOfTheTime() {
        rows = 1000;
        assertThat(samplesInAnHour(() -> updates++)).isEqualTo(6);
        assertThat(samplesInAnHour(() -> rows += 100)).isBetween(65, 72);
    }

    @Test
    void anOutdatedSampleIsWithheld() {
        rows = 1000;
        assertThat(gauge.ofRanges(keyspace, charge)).isNotNull();
        rows += 9;
        assertThat(gauge.ofRanges(keyspace, charge)).isNotNull();
        rows += 1;
        assertThat(gauge.ofRanges(keyspace, charge)).isNull();
    }

    private int samplesInAnHour(Runnable writes) {
        samples = 0;
        for (Instant end = now.plusSeconds(3600); now.isBefore(end); now = now.plus(Pilot.INTERVAL)) {
            writes.run();
            gauge.ofRanges(keyspace, charge);
        }
        return samples;
    }
}
