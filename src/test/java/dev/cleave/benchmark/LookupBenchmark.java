package dev.cleave.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.partition.Interval;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Partition;
import dev.cleave.partition.PartitionFunction;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Slots;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** From a key that has been read to its node. The keys are many and random, so neither caches nor branches learn them. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 4, time = 1)
@Fork(value = 1, jvmArgs = "-XX:+UseParallelGC")
public class LookupBenchmark {
    private static final int KEYS = 1 << 19;
    private static final int GROUPS = 8;
    private static final int COUNTRIES = 200;

    public enum Case {
        SLOTS,
        SLOTS_TEXT,
        RING,
        RANGE,
        SALTED,
        LIST
    }

    @Param
    public Case keyspace;

    private final SplittableRandom random = new SplittableRandom(1);
    private PartitionFunction function;
    private Placement placement;
    private List<List<KeyValue>> keys;
    private int next;

    @Setup
    public void declare() {
        function = switch (keyspace) {
            case SLOTS -> PartitionFunction.hash(KeyType.INT8);
            case SLOTS_TEXT -> PartitionFunction.hash(KeyType.TEXT);
            case RING -> new PartitionFunction(List.of(KeyType.INT8), LargeRing.SCHEME);
            case RANGE -> new PartitionFunction(List.of(KeyType.INT8), new Scheme.Range(1));
            case SALTED -> new PartitionFunction(List.of(KeyType.INT8), new Scheme.Range(8));
            case LIST -> new PartitionFunction(List.of(KeyType.TEXT, KeyType.INT8), countries());
        };
        Supplier<List<KeyValue>> key =
                switch (keyspace) {
                    case SLOTS_TEXT -> () -> List.of(text("user-" + random.nextInt(1_000_000_000)));
                    case LIST -> () -> List.of(country(random.nextInt(COUNTRIES)), number());
                    default -> () -> List.of(number());
                };
        placement = switch (keyspace) {
            case SLOTS, SLOTS_TEXT ->
                cutAt(IntStream.range(1, Slots.COUNT).mapToObj(slot -> Position.ofToken(Slots.firstToken(slot))));
            case RING -> LargeRing.placement();
            default -> cutAt(Stream.generate(key).limit(Slots.COUNT - 1).map(function::positionOf));
        };
        keys = Stream.generate(key).limit(KEYS).toList();
    }

    @Benchmark
    public String keyToNode() {
        return function.ownerOf(keys.get(next++ & (KEYS - 1)), placement);
    }

    /** Neighbours get different nodes, so that none are joined. */
    private static Placement cutAt(Stream<Position> bounds) {
        List<Partition> partitions = new ArrayList<>();
        Position lower = Position.START;
        for (Position upper : bounds.sorted().toList()) {
            partitions.add(new Partition(new Interval(lower, upper), "n" + partitions.size() % 16));
            lower = upper;
        }
        partitions.add(new Partition(new Interval(lower, null), "home"));
        return new Placement(partitions);
    }

    private static Scheme countries() {
        Map<KeyValue, Integer> groups = new HashMap<>();
        IntStream.range(0, COUNTRIES).forEach(country -> groups.put(country(country), country % GROUPS));
        List<String> zones =
                IntStream.range(0, GROUPS).mapToObj(group -> "zone" + group).toList();
        return new Scheme.Listed(zones, groups, new Scheme.Hash(false));
    }

    private KeyValue number() {
        return new KeyValue.Whole(random.nextLong());
    }

    private static KeyValue country(int number) {
        return text("C" + number);
    }

    private static KeyValue text(String text) {
        return new KeyValue.Bytes(text.getBytes(UTF_8));
    }
}
