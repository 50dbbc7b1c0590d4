package dev.cleave.console;

import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes a value when it is first wanted, and reuses it for a while. So many requests cost the nodes no more than one. */
final class Shelf<T> implements Supplier<T> {
    static final Duration FOR_EVER = Duration.ofNanos(Long.MAX_VALUE);

    private final Duration life;
    private final Supplier<T> source;
    private @Nullable T value;
    private long madeAt;

    Shelf(Duration life, Supplier<T> source) {
        this.life = life;
        this.source = source;
    }

    @Override
    public synchronized T get() {
        if (value == null || System.nanoTime() - madeAt > life.toNanos()) {
            value = source.get();
            madeAt = System.nanoTime();
        }
        return value;
    }
}
