package dev.cleave.admin;

import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cleave.balance.Demand;
import dev.cleave.balance.Member;
import dev.cleave.balance.Workload;
import dev.cleave.balance.pilot.Charge;
import dev.cleave.balance.pilot.Settings;
import dev.cleave.catalog.Packed;
import dev.cleave.model.Keyspace;
import dev.cleave.node.NodeSql;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Position;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What {@code cleave.look} tells the {@link Pilot}.
 *
 * @param busy whether rows are being moved, dropped or reshaped
 * @param loaded whether any keyspace has requests
 */
record Outlook(long epoch, boolean busy, boolean loaded, List<Member> nodes, List<Entry> charges, List<Hot> hotKeys) {
    record Entry(String name, String version, Facts facts) {}

    record Facts(
            Settings settings,
            Map<String, Charge.Cause> bounds,
            List<Position> pins,
            List<Position> held,
            List<Interval> moved) {}

    record Hot(String keyspace, Charge.HotKey key) {}

    /** Null if there is nothing to look after. */
    static @Nullable Outlook read(NodeSql home) {
        String packed = home.value("SELECT cleave.look()");
        return packed == null ? null : Packed.read(packed, new TypeReference<Outlook>() {});
    }

    Charge chargeOf(Keyspace keyspace, List<Workload> workloads) {
        Facts facts = entry(keyspace.name()).facts();
        return new Charge(
                workloads.stream()
                        .filter(each -> each.keyspace().equals(keyspace.name()))
                        .findFirst()
                        .orElseGet(() -> Workloads.of(keyspace, Demand.NONE)),
                facts.settings(),
                hotKeys.stream()
                        .filter(hot -> hot.keyspace().equals(keyspace.name()))
                        .map(Hot::key)
                        .toList(),
                facts.bounds().entrySet().stream()
                        .collect(toMap(bound -> Position.ofHex(bound.getKey()), Map.Entry::getValue)),
                facts.pins(),
                new Intervals(facts.held().stream().map(Interval::startingWith).toList()),
                new Intervals(facts.moved()));
    }

    Entry entry(String keyspace) {
        return charges.stream()
                .filter(each -> each.name().equals(keyspace))
                .findFirst()
                .orElseThrow();
    }
}
