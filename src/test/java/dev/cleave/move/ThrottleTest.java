package dev.cleave.move;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;

class ThrottleTest {
    @Property(seed = "3", tries = 200)
    void aSenderWhoWaitsAsToldKeepsToTheRateAndIdleTimeEarnsLittle(
            @ForAll List<@IntRange(min = 0, max = 1 << 20) Integer> sizes,
            @ForAll @LongRange(min = 1, max = 1L << 32) long rate,
            @ForAll long start) {
        AtomicLong now = new AtomicLong(start);
        Throttle throttle = new Throttle(now::get);
        long began = now.addAndGet(Duration.ofHours(1).toNanos());
        sizes.forEach(size -> now.addAndGet(throttle.charge(size, rate).toNanos()));

        double due = sizes.stream().mapToLong(size -> size).sum() / (double) rate;
        assertThat((now.get() - began) / 1e9).isBetween(due - 0.051, due + 0.001);
    }
}
