package dev.cleave.balance;

import static dev.cleave.balance.Samples.equalNodes;
import static dev.cleave.balance.Samples.positionOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class LoadBalancerTest {
    private static final int KEYS = 2000;
    private static final Scheme HASH = new Scheme.Hash(false);

    @ParameterizedTest
    @MethodSource("dev.cleave.balance.AutopilotTest#schemes")
    void requestsFollowTheWeightsAndASecondCallMovesNothing(Scheme scheme) {
        List<Member> nodes = Samples.nodes(1, 2, 1, 0);
        Workload before = workload("k", scheme, spread(scheme, equalNodes(4)), key -> 1 + key % 3);
        Workload after = before.placed(balance(nodes, before).get("k"));
        assertThat(after.byNode().get("n1")).isCloseTo(2000, withinPercentage(5));
        assertThat(after.byNode().getOrDefault("n3", 0.0)).isZero();
        assertThat(Samples.partMoved(before.placement(), after.placement(), sizes(scheme)))
                .isLessThan(0.33);
        assertThat(balance(nodes, after)).containsEntry("k", after.placement());
    }

    @ParameterizedTest
    @MethodSource("dev.cleave.balance.AutopilotTest#schemes")
    void aFewBusyKeysMoveRatherThanManyQuietOnes(Scheme scheme) {
        Placement placement = spread(scheme, equalNodes(2));
        Workload before = workload(
                "k",
                scheme,
                placement,
                key -> key % 100 == 0
                                && placement.ownerOf(positionOf(scheme, key)).equals("n0")
                        ? 200
                        : 1);
        Workload after = before.placed(balance(equalNodes(2), before).get("k"));
        assertThat(after.byNode().get("n0")).isCloseTo(after.byNode().get("n1"), withinPercentage(6));
        assertThat(Samples.partMoved(placement, after.placement(), sizes(scheme)))
                .isLessThan(0.06);
    }

    @Test
    void keyspacesThatMakeUpForEachOtherStayAndAnEvenOneDoesNotGiveWay() {
        Workload left = workload("left", HASH, Placement.allOn("n0"), key -> 1);
        Workload right = workload("right", HASH, Placement.allOn("n1"), key -> 1);
        Workload even = workload("even", HASH, spread(HASH, equalNodes(2)), key -> 2);
        assertThat(balance(equalNodes(2), left, right))
                .isEqualTo(Map.of("left", left.placement(), "right", right.placement()));
        Map<String, Placement> planned = balance(equalNodes(2), even, left);
        assertThat(planned.get("even")).isEqualTo(even.placement());
        assertThat(planned.get("left").owners()).contains("n1");
    }

    @Test
    void aListOnHomeGoesWhollyToItsZones() {
        Scheme list = new Scheme.Listed(List.of("eu", "us"), Map.of(), HASH);
        List<Member> nodes = List.of(new Member("n0", 1), new Member("n1", 1, "eu"), new Member("n2", 1, "us"));
        Workload before = workload("k", list, Samples.declared(list), key -> key == 0 ? 100 : 0);
        assertThat(balance(nodes, before).get("k").owners()).containsExactly("n1", "n2");
    }

    private static Map<String, Placement> balance(List<Member> nodes, Workload... workloads) {
        return LoadBalancer.balanceAll(List.of(workloads), name -> sizes(workloads[0].scheme()), nodes);
    }

    private static Workload workload(String name, Scheme scheme, Placement placement, IntToDoubleFunction rates) {
        Map<Position, Double> keyed = new HashMap<>();
        for (int key = 0; key < KEYS; key++) {
            keyed.put(positionOf(scheme, key), rates.applyAsDouble(key));
        }
        return new Workload(name, scheme, placement, new Demand(keyed, Map.of(), Map.of()));
    }

    private static Placement spread(Scheme scheme, List<Member> nodes) {
        return Rebalancer.balance(scheme, Samples.declared(scheme), sizes(scheme), nodes);
    }

    private static Sizes sizes(Scheme scheme) {
        return new Sizes(Samples.rows(scheme, KEYS));
    }
}
