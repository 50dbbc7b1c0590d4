package dev.cleave.transaction;

import dev.cleave.node.Credentials;
import dev.cleave.node.Exchange;
import dev.cleave.node.NodeConnection;
import dev.cleave.node.NodeUrl;
import dev.cleave.node.Pools;
import dev.cleave.node.Settings;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Encoding;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** The connections of the gate and of {@link Stragglers}, as the roles in the nodes' URLs. Only the pools' event loop calls it. */
record Control(Pools pools, Function<String, NodeUrl> urls) {
    /** A node that is silent for this long counts as lost. */
    private static final long SILENCE_SECONDS = 5;

    private static final Settings SETTINGS = new Settings(
            Map.of("application_name", "cleave gate", "statement_timeout", "0", "idle_session_timeout", "0"));

    CompletableFuture<NodeConnection> acquire(String node) {
        return pools.of(node).acquire(Credentials.of(urls.apply(node)), SETTINGS, false);
    }

    void release(NodeConnection connection) {
        pools.of(connection.node()).release(connection);
    }

    /** The first column of the last row, or the empty string without one. */
    CompletableFuture<String> value(NodeConnection connection, String sql) {
        if (!connection.isOpen()) {
            return CompletableFuture.failedFuture(connection.loss());
        }
        Future<?> silence = pools.loop().schedule(connection::close, SILENCE_SECONDS, TimeUnit.SECONDS);
        return Exchange.run(connection, sql)
                .whenComplete((row, failure) -> silence.cancel(false))
                .thenApply(row -> row.length == 0
                        ? ""
                        : String.valueOf(DataRow.texts(row, Encoding.UTF8).get(0)));
    }
}
