package dev.cleave.balance;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A keyspace, and what is asked of it. */
public record Workload(String keyspace, Scheme scheme, Placement placement, Demand demand) {
    /** The requests a second that each node gets from all of them. */
    public static Map<String, Double> byNode(List<Workload> workloads) {
        Map<String, Double> rates = new HashMap<>();
        workloads.forEach(each -> each.byNode().forEach((node, rate) -> rates.merge(node, rate, Double::sum)));
        return rates;
    }

    public Map<String, Double> byNode() {
        return demand.byNode(placement);
    }

    public Workload placed(Placement other) {
        return new Workload(keyspace, scheme, other, demand);
    }

    /** The interval that {@code isolate_key} would give the key. */
    public Interval alone(Position key) {
        return Group.at(key, scheme).alone(key, demand.stemOf(key));
    }

    /** Whether a part of a list lies outside its zone, as it may until its first rebalance. */
    public boolean isOutsideZones(List<Member> nodes) {
        return Group.of(scheme).stream()
                .anyMatch(group -> placement.overlapping(group.interval()).stream()
                        .anyMatch(each -> nodes.stream()
                                .noneMatch(node -> node.name().equals(each.node()) && group.admits(node))));
    }

    /** The most requests a second by which it puts a node above that node's share of it. */
    public double skew(List<Member> nodes) {
        Map<String, Double> rates = byNode();
        double level = rates.values().stream().reduce(0.0, Double::sum)
                / nodes.stream().mapToDouble(Member::weight).sum();
        return nodes.stream()
                .mapToDouble(node -> rates.getOrDefault(node.name(), 0.0) - level * node.weight())
                .max()
                .orElse(0);
    }
}
