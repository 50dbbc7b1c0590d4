package dev.cleave.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cleave.console.http.Json;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.Partition;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DrawingTest {
    private static final List<Scheme> SCHEMES = List.of(
            new Scheme.Ring(256, false),
            new Scheme.Range(1),
            new Scheme.Range(3),
            new Scheme.Listed(List.of("as", "eu", "us"), Map.of(), new Scheme.Hash(false)),
            new Scheme.Listed(List.of("as", "eu", "us"), Map.of(), new Scheme.Range(1)));

    private final Random random = new Random(Long.getLong("seed", 1));

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 90, 360, 361, 16_384})
    void isWholeAndBoundedAndPutsKeysOnTheirNodes(int count) {
        for (Scheme scheme : SCHEMES) {
            Keyspace keyspace = keyspace(scheme, count);
            Map<Position, Double> load = new HashMap<>();
            Stream.generate(() -> position(scheme)).limit(200).forEach(position -> load.put(position, 2.0));
            Drawing drawing = Drawing.of(
                    keyspace, load, bounds -> bounds.stream().map(Position::hex).toList());

            assertThat(Json.tree(drawing).toString()).hasSizeLessThan(80_000);
            assertThat(Arrays.stream(drawing.heat()).sum()).isEqualTo(400);
            assertThat(drawing.owners().stream()
                            .mapToDouble(Drawing.Owner::share)
                            .sum())
                    .isCloseTo(1, within(1e-9));
            double reached = 0;
            for (Drawing.Arc arc : drawing.arcs()) {
                assertThat(arc.from()).isEqualTo(reached).isLessThanOrEqualTo(arc.to());
                reached = arc.to();
            }
            assertThat(reached).isEqualTo(1);
            assertThat(drawing.strays())
                    .allMatch(span -> 0 <= span.from() && span.from() < span.to() && span.to() <= 1);
            if (!drawing.coarse()) {
                load.keySet().forEach(key -> {
                    double at = Drawing.axisOf(keyspace).at(key);
                    assertThat(drawing.arcs().stream()
                                    .filter(arc -> arc.from() <= at && at < arc.to())
                                    .map(Drawing.Arc::node))
                            .containsExactly(keyspace.placement().ownerOf(key));
                });
            }
        }
    }

    /** Every third partition is pinned, and every other one has strays. */
    private Keyspace keyspace(Scheme scheme, int count) {
        List<Position> bounds = Stream.concat(
                        Stream.of(Position.START),
                        Stream.generate(() -> position(scheme)).limit(count - 1L))
                .sorted()
                .toList();
        List<Partition> partitions = new ArrayList<>();
        List<Interval> strays = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Interval interval = new Interval(bounds.get(i), i + 1 < count ? bounds.get(i + 1) : null);
            partitions.add(new Partition(interval, "n" + random.nextInt(5), true, i % 3 == 2));
            if (i % 2 == 0) {
                strays.add(interval);
            }
        }
        PartitionFunction function = new PartitionFunction(List.of(KeyType.INT8), scheme);
        return new Keyspace(
                1, "k", function, new Placement(partitions), Map.of("n9", new Intervals(strays)), Intervals.NONE);
    }

    private Position position(Scheme scheme) {
        Position token = Position.ofToken(random.nextLong());
        return scheme instanceof Scheme.Ring
                ? token
                : Position.ofIndex(random.nextInt(3)).then(token);
    }
}
