package dev.cleave.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.error.SqlError;
import dev.cleave.wire.Backend;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Encoding;
import io.netty.buffer.ByteBuf;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Queries of the router's own in UTF-8, run on the event loop without waiting. */
public final class Exchange implements Listener {
    private final NodeConnection connection;
    private final CompletableFuture<byte[]> done = new CompletableFuture<>();
    private byte[] lastRow = {};
    private @Nullable SqlError error;

    private Exchange(NodeConnection connection) {
        this.connection = connection;
    }

    /** Sends them all at once, each as a message of its own. Yields the last {@link DataRow}. */
    public static CompletableFuture<byte[]> run(NodeConnection connection, String... queries) {
        Exchange exchange = new Exchange(connection);
        for (String sql : queries) {
            connection.query(sql.getBytes(UTF_8));
        }
        connection.listen(exchange);
        return exchange.done;
    }

    @Override
    public void message(byte type, ByteBuf in, int index, int length) {
        if (type == Backend.DATA_ROW) {
            lastRow = Listener.copy(type, in, index, length).body();
        } else if (type == Backend.ERROR && error == null) {
            error = Listener.copy(type, in, index, length).error(Encoding.UTF8);
        } else if (type == Backend.READY && !connection.isBusy()) {
            if (error == null) {
                connection.listen(null);
                done.complete(lastRow);
            } else {
                lost(error);
            }
        }
    }

    @Override
    public void lost(SqlError cause) {
        connection.listen(null);
        done.completeExceptionally(cause);
    }
}
