package dev.cleave.transaction;

import static dev.cleave.sql.Quote.literal;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.transaction.Exporter.Export;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The snapshots of a REPEATABLE READ transaction, which together show one moment. Each is exported, and its node imports
 * it on joining. So the transaction holds a connection only where it works, and a node that gave no snapshot fails only a
 * statement that reads it.
 */
final class Cut implements Snapshots {
    private static final long GLANCE_MILLIS = 20;

    private final Exporters exporters;
    private final Runnable check;
    private final Set<String> nodes;
    private final List<Participant> unable;
    private final List<String> afterImport;
    private final Map<String, Export> exports = new HashMap<>();
    private final Map<String, SqlError> leftOut = new HashMap<>();
    private boolean ownAreTaken;

    /** Why the snapshots may show parts of a transaction, so that only one of them can be used. */
    private @Nullable SqlError flaw;

    /**
     * Takes nothing yet.
     *
     * @param unable nodes that cannot import. They take their own snapshots, for which there is no second attempt.
     * @param afterImport what each node runs once it has its snapshot
     * @param check throws if the client has cancelled
     */
    Cut(
            Exporters exporters,
            Collection<String> nodes,
            List<Participant> unable,
            List<String> afterImport,
            Runnable check) {
        this.exporters = exporters;
        this.nodes = new LinkedHashSet<>(nodes);
        this.unable = unable;
        this.afterImport = afterImport;
        this.check = check;
    }

    /** @param needsSeveral whether to wait out a transaction in doubt, as opposed to hoping that one node will do */
    void takeThrough(Gate gate, boolean needsSeveral) {
        nodes.stream().filter(node -> exporters.of(node).isSilent()).toList().forEach(node -> {
            leaveOut(node, Exporter.silence());
        });
        while (true) {
            int before = nodes.size();
            try {
                gate.pass(List.copyOf(nodes), this, patience());
                return;
            } catch (SqlError obstacle) {
                check.run();
                if (nodes.size() == before) {
                    // The gate does not say which node is the matter, if any is.
                    release();
                    exportAll();
                }
                if (nodes.size() == before && !needsSeveral) {
                    takeOwn();
                    flaw = obstacle;
                    return;
                }
                release();
                if (nodes.size() == before) {
                    gate.pass(List.copyOf(nodes), this, check);
                    return;
                }
            }
        }
    }

    @Override
    public Map<String, String> take(boolean gateIsShut) {
        if (ownAreTaken) {
            throw lost("a commit across nodes came between this transaction's snapshots", null);
        }
        int before = nodes.size();
        exportAll();
        if (nodes.size() < before) {
            throw lost("a node was lost while this transaction took its snapshots", null);
        }
        Map<String, String> stamps = new HashMap<>();
        exports.forEach((node, export) -> stamps.put(node, export.stamp()));
        takeOwn().forEach((participant, stamp) -> stamps.put(participant.node(), String.valueOf(stamp)));
        return stamps;
    }

    @Override
    public void discard() {
        release();
    }

    @Override
    public boolean canBeRetaken() {
        return unable.isEmpty();
    }

    void release() {
        exports.values().forEach(export -> export.release().run());
        exports.clear();
    }

    boolean isWhole() {
        return leftOut.isEmpty();
    }

    /** Whether rows have moved that a router at this epoch would look for in vain in the snapshots. */
    boolean isAheadOf(long epoch) {
        return exports.values().stream().anyMatch(export -> export.leastEpoch() > epoch);
    }

    /** What gives a node's transaction its snapshot; nothing if there is none for it. */
    List<String> importOn(String node) {
        Export export = exports.get(node);
        return export == null
                ? List.of()
                : Stream.concat(
                                Stream.of(
                                        "SET TRANSACTION SNAPSHOT " + literal(export.name()),
                                        "CALL cleave.require_snapshot(" + literal(export.contents()) + ")"),
                                afterImport.stream())
                        .toList();
    }

    /** Throws unless the node's snapshot goes with those that have been read. */
    void checkReadable(String node, boolean hasReadAnother) {
        if (!nodes.contains(node)) {
            throw absence(node, leftOut.get(node));
        } else if (flaw != null && hasReadAnother) {
            throw lost(
                    "this transaction could not take its snapshots together, and so cannot read a second node", flaw);
        }
    }

    static SqlError explain(SqlError error) {
        String routine = String.valueOf(error.field(SqlError.ROUTINE));
        return routine.equals("ImportSnapshot") || routine.equals("SetTransactionSnapshot")
                ? lost("a node has lost this transaction's snapshot", error)
                : error;
    }

    static SqlError absence(String node, @Nullable SqlError cause) {
        return lost("node \"%s\" was not there when this transaction took its snapshots".formatted(node), cause);
    }

    private Runnable patience() {
        long deadline = System.nanoTime() + Exporter.PATIENCE.toNanos();
        return () -> {
            check.run();
            if (System.nanoTime() - deadline > 0) {
                throw new SqlError(SqlState.LOCK_NOT_AVAILABLE, "a commit across nodes was in doubt");
            }
        };
    }

    private Map<Participant, @Nullable String> takeOwn() {
        ownAreTaken = !unable.isEmpty();
        return Exchanges.run(unable, participant -> Gate.STAMP).orThrow().values();
    }

    private void exportAll() {
        Map<String, CompletableFuture<Export>> requests = new HashMap<>();
        nodes.stream()
                .filter(node -> unable.stream()
                        .noneMatch(participant -> participant.node().equals(node)))
                .forEach(node -> requests.put(node, exporters.of(node).export()));
        long deadline = System.nanoTime() + Exporter.PATIENCE.toNanos();
        try {
            requests.forEach((node, request) -> await(node, request, deadline));
        } finally {
            requests.forEach((node, request) -> {
                if (!request.cancel(false) && !request.isCompletedExceptionally()) {
                    exports.put(node, request.join());
                }
            });
        }
    }

    private void await(String node, CompletableFuture<Export> request, long deadline) {
        while (true) {
            try {
                request.get(GLANCE_MILLIS, TimeUnit.MILLISECONDS);
                return;
            } catch (TimeoutException notYet) {
                check.run();
                if (System.nanoTime() - deadline > 0) {
                    request.completeExceptionally(Exporter.silence());
                }
            } catch (ExecutionException failure) {
                if (!(failure.getCause() instanceof SqlError error)) {
                    throw new IllegalStateException(failure);
                }
                leaveOut(node, error);
                return;
            } catch (InterruptedException stop) {
                Thread.currentThread().interrupt();
                throw new IllegalStateException("the router is stopping", stop);
            }
        }
    }

    private void leaveOut(String node, SqlError cause) {
        nodes.remove(node);
        leftOut.put(node, cause);
    }

    private static SqlError lost(String problem, @Nullable SqlError cause) {
        return Replan.because(problem, "Run the transaction again.")
                .with(SqlError.DETAIL, cause == null ? null : cause.getMessage());
    }
}
