package dev.cleave.console;

import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.EnumMap;
import java.util.Map;

/** The values of one scrape. Nothing is kept for the next, so the labels of a node that has left go with it. */
final class Samples {
    private final Map<Metric, GaugeSnapshot.Builder> gauges = new EnumMap<>(Metric.class);
    private final Map<Metric, CounterSnapshot.Builder> counters = new EnumMap<>(Metric.class);

    /** Each label is a name and then a value. */
    void add(Metric metric, Number value, String... labels) {
        if (metric.isCounter()) {
            counters.computeIfAbsent(metric, first -> CounterSnapshot.builder())
                    .name(metric.family())
                    .help(metric.help)
                    .dataPoint(CounterDataPointSnapshot.builder()
                            .value(value.doubleValue())
                            .labels(Labels.of(labels))
                            .build());
        } else {
            gauges.computeIfAbsent(metric, first -> GaugeSnapshot.builder())
                    .name(metric.family())
                    .help(metric.help)
                    .dataPoint(GaugeDataPointSnapshot.builder()
                            .value(value.doubleValue())
                            .labels(Labels.of(labels))
                            .build());
        }
    }

    MetricSnapshots snapshots() {
        MetricSnapshots.Builder all = MetricSnapshots.builder();
        counters.values().forEach(counter -> all.metricSnapshot(counter.build()));
        gauges.values().forEach(gauge -> all.metricSnapshot(gauge.build()));
        return all.build();
    }
}
