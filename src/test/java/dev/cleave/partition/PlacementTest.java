package dev.cleave.partition;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

import dev.cleave.partition.Placement.Run;
import dev.cleave.testing.Server;
import dev.cleave.testing.Servers;
import java.util.ArrayList;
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

class PlacementTest {
    private static final long MIN = Long.MIN_VALUE;
    private static final long MAX = Long.MAX_VALUE;

    @Property(seed = "1")
    void aTokenLiesInItsSlot(@ForAll long token) {
        int slot = Slots.of(token);
        assertThat(token).isBetween(Slots.firstToken(slot), Slots.lastToken(slot));
        assertThat(Slots.of(Slots.lastToken(slot) + 1)).isEqualTo((slot + 1) % Slots.COUNT);
    }

    @Property(seed = "1", tries = 100)
    void spreadsWholeSlotsByWeight(
            @ForAll @Size(min = 1, max = 40) List<@IntRange(min = 1, max = 99_999) Integer> given) {
        Map<String, Integer> weights = new LinkedHashMap<>();
        given.forEach(weight -> weights.put("n" + weights.size(), weight));
        Placement placement = Placement.spread(weights);

        Map<String, Integer> slots = new HashMap<>();
        for (Run run : placement.runs()) {
            assertThat(run.first()).isEqualTo(Slots.firstToken(Slots.of(run.first())));
            slots.put(run.node(), Slots.of(run.last()) - Slots.of(run.first()) + 1);
        }
        double total = given.stream().mapToInt(weight -> weight).sum();
        weights.forEach((node, weight) ->
                assertThat((double) slots.getOrDefault(node, 0)).isCloseTo(weight / total * Slots.COUNT, within(1.0)));
        assertThat(weights.keySet()).containsSubsequence(placement.owners());
    }

    @Test
    void theServerReadsEachShareAsTheRouterDoes() {
        Random random = new Random(1);
        List<Run> runs = new ArrayList<>();
        long first = MIN;
        for (long last : random.longs(50).sorted().toArray()) {
            runs.add(new Run(first, last, "n" + random.nextInt(3)));
            first = last + 1;
        }
        runs.add(new Run(first, MAX, "n0"));
        Placement placement = Placement.ofRuns(runs);

        List<Long> edges = new ArrayList<>();
        runs.forEach(run -> edges.addAll(List.of(run.first(), run.last())));
        runs.forEach(run -> assertThat(List.of(placement.ownerOf(run.first()), placement.ownerOf(run.last())))
                .containsOnly(run.node()));
        try (Server server = Servers.start()) {
            for (String node : List.of("n0", "n1", "n2", "owns nothing")) {
                String sql = "SELECT t FROM unnest(ARRAY%s::int8[]) t WHERE t <@ '%s'::int8multirange"
                        .formatted(edges, placement.multirangeOf(node));
                assertThat(server.rows(sql).stream().map(row -> Long.valueOf(row.get(0))))
                        .isEqualTo(edges.stream()
                                .filter(token -> placement.ownerOf(token).equals(node))
                                .toList());
            }
        }
    }

    @Test
    void equalsAnotherWithTheSameOwners() {
        assertThat(Placement.ofRuns(List.of(new Run(MIN, 7, "a"), new Run(8, MAX, "a"))))
                .isEqualTo(Placement.allOn("a"))
                .isEqualTo(Placement.spread(Map.of("a", 0.1, "b", 0)))
                .isNotEqualTo(Placement.allOn("b"));
    }

    @Test
    void rejectsRunsThatDoNotCoverEachTokenOnce() {
        Run all = new Run(MIN, MAX, "a");
        Run low = new Run(MIN, 0, "a");
        for (List<Run> runs : List.of(
                List.<Run>of(),
                List.of(low),
                List.of(all, all),
                List.of(low, new Run(0, MAX, "b")),
                List.of(low, new Run(2, MAX, "b")))) {
            assertThatIllegalArgumentException().isThrownBy(() -> Placement.ofRuns(runs));
        }
        assertThatIllegalArgumentException().isThrownBy(() -> Placement.spread(Map.of("a", 0)));
        assertThatIllegalArgumentException().isThrownBy(() -> Placement.spread(Map.of("a", 2, "b", -1)));
    }
}
