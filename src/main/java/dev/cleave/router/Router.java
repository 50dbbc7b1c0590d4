package dev.cleave.router;

import dev.cleave.admin.Administration;
import dev.cleave.cache.AnswerCache;
import dev.cleave.capture.Departures;
import dev.cleave.capture.Indexes;
import dev.cleave.capture.Replication;
import dev.cleave.capture.SchemaChange;
import dev.cleave.capture.Sequences;
import dev.cleave.catalog.Catalog;
import dev.cleave.error.SqlError;
import dev.cleave.execute.Epochs;
import dev.cleave.execute.Services;
import dev.cleave.execute.Traffic;
import dev.cleave.execute.listen.Switchboard;
import dev.cleave.execute.ship.Depot;
import dev.cleave.node.Dialer;
import dev.cleave.node.Pools;
import dev.cleave.node.Transport;
import dev.cleave.outbox.Deliveries;
import dev.cleave.relay.Relays;
import dev.cleave.session.Census;
import dev.cleave.session.Client;
import dev.cleave.transaction.Exporters;
import dev.cleave.transaction.Gate;
import dev.cleave.transaction.Recovery;
import dev.cleave.transaction.Stragglers;
import dev.cleave.transaction.deadlock.Deadlocks;
import dev.cleave.wire.FrontendDecoder;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;

/** A running router: it listens for clients, ends their deadlocks, and recovers transactions that others left behind. */
public final class Router implements AutoCloseable {
    /** Each loop has its own share of every pool, so more loops would leave each too few connections. */
    private static final int MAX_LOOPS = 4;

    private final EventLoopGroup loops;
    private final Workers workers;
    private final Entrance entrance;
    private final Recovery recovery;
    private final Deadlocks deadlocks;
    private final Exporters exporters;
    private final Switchboard switchboard;
    private final Relays outbox;
    private final Deliveries deliveries;
    private final Supplier<Census> census;

    private Router(
            EventLoopGroup loops,
            Workers workers,
            Entrance entrance,
            Recovery recovery,
            Deadlocks deadlocks,
            Switchboard switchboard,
            Exporters exporters,
            Relays outbox,
            Deliveries deliveries,
            Supplier<Census> census) {
        this.census = census;
        this.outbox = outbox;
        this.deliveries = deliveries;
        this.loops = loops;
        this.workers = workers;
        this.entrance = entrance;
        this.recovery = recovery;
        this.deadlocks = deadlocks;
        this.exporters = exporters;
        this.switchboard = switchboard;
    }

    public static Router start(Catalog catalog, Administration administration, RouterOptions options) {
        return start(catalog, administration, options, control -> new Gate(catalog, control));
    }

    /** Tests and benchmarks give another gate. */
    static Router start(
            Catalog catalog, Administration administration, RouterOptions options, Function<Pools, Gate> gate) {
        Traffic traffic = new Traffic();
        catalog.reportUsage(traffic::usageOf);

        // Half the cores, since workers and often PostgreSQL itself need the rest.
        int count = Math.max(
                1,
                Math.min(
                        Math.min(MAX_LOOPS, options.poolSize()),
                        Runtime.getRuntime().availableProcessors() / 2));
        Transport transport = Transport.ofThisSystem();
        EventLoopGroup loops =
                new MultiThreadIoEventLoopGroup(count, new DefaultThreadFactory("cleave-loop"), transport.loops());
        Dialer dialer = new Dialer(
                transport,
                catalog::url,
                options.maxMessageBytes(),
                catalog.routerId(),
                () -> traffic.usageOf(catalog.current()).oldestEpoch());
        Switchboard switchboard = new Switchboard(catalog, node -> dialer.connectAsAdministrator(loops.next(), node));
        Exporters exporters = new Exporters(catalog);
        Relays outbox = new Relays(catalog, "outbox");
        Services services = new Services(
                catalog,
                new Epochs(catalog),
                traffic,
                new SchemaChange(catalog),
                new Replication(catalog),
                new Indexes(catalog),
                administration.indexRelay(),
                new Sequences(catalog),
                administration,
                administration.statementCounts(),
                administration.heat(),
                new Departures(catalog),
                switchboard,
                outbox,
                new AnswerCache(options.cacheBytes()),
                new Depot(options.shipping()),
                exporters);
        Workers workers = new Workers();

        Map<EventLoop, Pools> pools = new HashMap<>();
        for (int i = 0; i < count; i++) {
            EventLoop loop = loops.next();
            int share = (options.poolSize() + i) / count;
            pools.put(
                    loop,
                    new Pools(
                            loop,
                            dialer,
                            share,
                            options.poolTimeout(),
                            () -> catalog.current().loginsVersion()));
        }
        Pools control = new Pools(
                loops.next(),
                dialer,
                options.poolSize(),
                options.poolTimeout(),
                () -> catalog.current().loginsVersion());
        Shared shared = new Shared(
                options,
                services,
                gate.apply(control),
                new Stragglers(catalog, control),
                new Deadlocks(catalog),
                workers,
                new Logins(catalog),
                new Clients(options.maxClients()));

        Entrance entrance;
        try {
            entrance = new Entrance(loops, transport, options.listen(), channel -> {
                Pools own = Objects.requireNonNull(pools.get(channel.eventLoop()));
                channel.pipeline().addLast(new FrontendDecoder(), new Greeter(shared, own, new Client(channel)));
            });
        } catch (SqlError e) {
            shared.deadlocks().close();
            switchboard.close();
            stop(loops, workers);
            throw e;
        }
        Pools relayPools = new Pools(
                loops.next(),
                dialer,
                options.poolSize(),
                options.poolTimeout(),
                () -> catalog.current().loginsVersion());
        Deliveries deliveries = new Deliveries(catalog, new InnerSessions(shared, relayPools, transport));
        outbox.start(deliveries::from);
        return new Router(
                loops,
                workers,
                entrance,
                new Recovery(catalog, services.cache().versions()::settledAsOf),
                shared.deadlocks(),
                switchboard,
                exporters,
                outbox,
                deliveries,
                () -> Census.of(
                        shared.clients().count(), pools.values(), administration.statementCounts(), services.cache()));
    }

    public InetSocketAddress address() {
        return entrance.address();
    }

    /** Takes no more clients, and ends each session between two transactions. Returns how many are left in the end. */
    public int drain(Duration patience) {
        return entrance.drain(patience);
    }

    public Census census() {
        return census.get();
    }

    /** Drops all clients. Nodes roll back what was open, and any router's recovery finishes what was prepared. */
    @Override
    public void close() {
        outbox.close();
        deliveries.close();
        recovery.close();
        deadlocks.close();
        exporters.close();
        switchboard.close();
        stop(loops, workers);
    }

    private static void stop(EventLoopGroup loops, Workers workers) {
        loops.shutdownGracefully(100, 2_000, TimeUnit.MILLISECONDS).awaitUninterruptibly();
        workers.close();
    }
}
