package dev.cleave.benchmark;

import static java.util.stream.Collectors.toMap;

import dev.cleave.balance.Member;
import dev.cleave.balance.Rebalancer;
import dev.cleave.balance.Transfer;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Sizes;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** From a large ring and its measured sizes to the transfers that take in one more node. */
@State(Scope.Thread)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 0)
@Measurement(iterations = 1)
@Fork(value = 5, jvmArgs = "-XX:+UseParallelGC")
public class RebalanceBenchmark {
    private final Placement now = LargeRing.placement();
    private final List<Member> members = LargeRing.members(LargeRing.NODES + 1);
    private final Sizes sizes = new Sizes(
            new SplittableRandom(1).longs(100_000).boxed().collect(toMap(Position::ofToken, token -> 1L << 20)));

    /** A router plans seldom, so each measurement has a new JVM that has only laid the ring out. */
    @Benchmark
    public List<Transfer> addNodeToRing() {
        return Transfer.between(now, Rebalancer.balance(LargeRing.SCHEME, now, sizes, members), sizes);
    }
}
