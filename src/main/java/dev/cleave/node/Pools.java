package dev.cleave.node;

import static java.util.stream.Collectors.toMap;

import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The pools of one event loop, one for each node. Only that loop calls it, but for {@link #use}. */
public final class Pools {
    private static final long TRIM_MINUTES = 2;

    private final EventLoop loop;
    private final Dialer dialer;
    private final int size;
    private final Duration timeout;
    private final Supplier<String> loginsVersion;
    private final Map<String, Pool> pools = new HashMap<>();
    private String connectedAt;

    /** @param loginsVersion changes with the nodes' URLs, and whenever a role would start its session differently */
    public Pools(EventLoop loop, Dialer dialer, int size, Duration timeout, Supplier<String> loginsVersion) {
        this.loop = loop;
        this.dialer = dialer;
        this.size = size;
        this.timeout = timeout;
        this.loginsVersion = loginsVersion;
        connectedAt = loginsVersion.get();
        loop.scheduleAtFixedRate(this::retireIfOutdated, 1, 1, TimeUnit.SECONDS);
        loop.scheduleAtFixedRate(
                () -> pools.values().forEach(Pool::trim), TRIM_MINUTES, TRIM_MINUTES, TimeUnit.MINUTES);
    }

    /** Others like these, which share no connection with them. */
    public Pools apart() {
        return new Pools(loop, dialer, size, timeout, loginsVersion);
    }

    public EventLoop loop() {
        return loop;
    }

    public Dialer dialer() {
        return dialer;
    }

    public Pool of(String node) {
        retireIfOutdated();
        Pool pool = pools.get(node);
        if (pool == null) {
            pool = new Pool(loop, dialer, node, size, timeout);
            pools.put(node, pool);
        }
        return pool;
    }

    /** By node. It waits for the loop. */
    public Map<String, Pool.Use> use() {
        return CompletableFuture.supplyAsync(
                        () -> pools.entrySet().stream()
                                .collect(toMap(
                                        Map.Entry::getKey,
                                        pool -> pool.getValue().use())),
                        loop)
                .join();
    }

    private void retireIfOutdated() {
        String version = loginsVersion.get();
        if (!version.equals(connectedAt)) {
            connectedAt = version;
            pools.values().forEach(Pool::retireAll);
        }
    }
}
