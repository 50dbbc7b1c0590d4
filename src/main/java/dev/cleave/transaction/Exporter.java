package dev.cleave.transaction;

import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;

import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.Link;
import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Takes snapshots of one node for transactions that may never come to use it. Those who ask together share one.
 *
 * <p>A snapshot can be imported only while the transaction that exported it lasts. So one such transaction, a holder,
 * exports all those of a short time, and ends when the last is released. The holders belong to one thread.
 */
final class Exporter implements AutoCloseable {
    /** A node that is silent for this long is left out, so that it holds up nobody who does not need it. */
    static final Duration PATIENCE = Duration.ofSeconds(2);

    private static final Duration SILENCE = Duration.ofSeconds(30);
    private static final Duration TURN = Duration.ofMillis(500);

    /** With this many holders the newest goes on past its turn, to save connections. */
    private static final int ENOUGH_HOLDERS = 4;

    /** Each is a file on the node until its holder ends. */
    private static final int MAX_EXPORTS = 10_000;

    private static final int MAX_SPARES = 2;
    private static final long IDLE = Long.MIN_VALUE;

    /**
     * One user's share in a snapshot.
     *
     * @param contents as {@code pg_current_snapshot} prints them
     * @param leastEpoch the oldest epoch by which the node lets this router route to it
     * @param release to be run once
     */
    record Export(String name, String contents, long leastEpoch, String stamp, Runnable release) {}

    private final Catalog catalog;
    private final NodeUrl url;
    private final ExecutorService thread = new ThreadPoolExecutor(
            0,
            1,
            1,
            TimeUnit.MINUTES,
            new LinkedBlockingQueue<>(),
            new DefaultThreadFactory("cleave-exporter", true),
            new ThreadPoolExecutor.DiscardPolicy());
    private final Set<Link> links = ConcurrentHashMap.newKeySet();
    private final ArrayDeque<Link> spares = new ArrayDeque<>();
    private List<CompletableFuture<Export>> waiting = new ArrayList<>();
    private volatile long busySince = IDLE;
    private @Nullable Holder newest;

    Exporter(Catalog catalog, NodeUrl url) {
        this.catalog = catalog;
        this.url = url;
    }

    NodeUrl url() {
        return url;
    }

    static SqlError silence() {
        return new SqlError(SqlState.CANNOT_CONNECT, "it did not answer within " + PATIENCE.toSeconds() + " s");
    }

    boolean isSilent() {
        long since = busySince;
        return since != IDLE && System.nanoTime() - since > PATIENCE.toNanos();
    }

    /** A snapshot that is taken after this call. Cancelling the future withdraws the request. */
    synchronized CompletableFuture<Export> export() {
        CompletableFuture<Export> request = new CompletableFuture<>();
        if (waiting.isEmpty()) {
            later(this::serve);
        }
        waiting.add(request);
        return request;
    }

    @Override
    public void close() {
        thread.shutdownNow();
        links.forEach(Link::close);
    }

    private void later(Runnable work) {
        thread.execute(() -> {
            busySince = System.nanoTime();
            try {
                work.run();
            } finally {
                busySince = IDLE;
            }
        });
    }

    private synchronized List<CompletableFuture<Export>> takeWaiting() {
        List<CompletableFuture<Export>> taken = waiting;
        waiting = new ArrayList<>();
        return taken;
    }

    private void serve() {
        List<CompletableFuture<Export>> requests = takeWaiting();
        Holder holder = newest == null || newest.hasHadItsTurn() ? new Holder() : newest;
        newest = holder;
        holder.users++;
        try {
            Export export = holder.export();
            for (CompletableFuture<Export> request : requests) {
                holder.users += request.complete(export) ? 1 : 0;
            }
        } catch (RuntimeException failure) {
            requests.forEach(request -> request.completeExceptionally(failure));
        }
        holder.release();
    }

    /** It registers as a client's connection does, so that a router's eviction ends its snapshots too. */
    private Link newLink() {
        Link link = new Link(
                url,
                SILENCE,
                "SET synchronous_commit = off; CALL cleave.register(%s, %d)"
                        .formatted(router(), catalog.current().epoch()));
        links.add(link);
        return link;
    }

    private String router() {
        return literal(catalog.routerId().toString());
    }

    private final class Holder {
        private final Link link = spares.isEmpty() ? newLink() : spares.pop();
        private final long start = System.nanoTime();
        private @Nullable AdminConnection begunOn;
        private int exports;
        private int users;

        boolean hasHadItsTurn() {
            return exports >= MAX_EXPORTS
                    || (System.nanoTime() - start > TURN.toNanos() && links.size() - spares.size() < ENOUGH_HOLDERS);
        }

        Export export() {
            String sql = "SELECT pg_export_snapshot(), pg_current_snapshot(), cleave.least_epoch(%s), (%s)"
                    .formatted(router(), Gate.STAMP);
            List<String> row = link
                    .with(connection -> {
                        boolean begun = connection.equals(begunOn);
                        begunOn = connection;
                        return connection.rows(begun ? sql : "BEGIN; " + sql);
                    })
                    .get(0)
                    .stream()
                    .map(value -> requireNonNull(value))
                    .toList();
            exports++;
            return new Export(
                    row.get(0), row.get(1), Long.parseLong(row.get(2)), row.get(3), () -> later(this::release));
        }

        void release() {
            if (--users > 0) {
                return;
            }
            if (equals(newest)) {
                newest = null;
            }
            if (exports > 0 && spares.size() < MAX_SPARES && rollsBack()) {
                spares.push(link);
            } else {
                links.remove(link);
                link.close();
            }
        }

        private boolean rollsBack() {
            try {
                link.run("ROLLBACK");
                return true;
            } catch (SqlError lost) {
                return false;
            }
        }
    }
}
