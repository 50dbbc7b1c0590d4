package dev.cleave.console;

import static io.netty.handler.codec.http.HttpResponseStatus.TOO_MANY_REQUESTS;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cleave.console.http.Refusal;
import java.net.InetAddress;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Limits the guessing of passwords. An attempt counts from its start, so that many at once gain nothing. */
final class Attempts {
    static final int MOST = 10;
    static final Duration WINDOW = Duration.ofMinutes(1);

    private final Cache<InetAddress, Semaphore> left;

    Attempts(InstantSource clock) {
        left = Caffeine.newBuilder()
                .maximumSize(10_000)
                .expireAfterWrite(WINDOW)
                .ticker(() -> TimeUnit.MILLISECONDS.toNanos(clock.millis()))
                .build();
    }

    /** Returns what to run if the attempt turns out to be no wrong guess. */
    Runnable begin(InetAddress peer) {
        Semaphore allowance = left.get(peer, fresh -> new Semaphore(MOST));
        if (!allowance.tryAcquire()) {
            throw new Refusal(
                    TOO_MANY_REQUESTS,
                    "too many failed logins from this address; try again in a minute",
                    Map.of("Retry-After", Long.toString(WINDOW.toSeconds())));
        }
        return allowance::release;
    }
}
