package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.node.Listener;
import dev.cleave.node.NodeConnection;
import dev.cleave.plan.Plan;
import dev.cleave.session.Session;
import dev.cleave.transaction.Transaction;
import dev.cleave.transaction.Use;
import dev.cleave.wire.Backend;
import dev.cleave.wire.DataRow;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One call of {@link Consulting}, on the event loop. Its row ends with the snapshot that the node had before it. */
final class IndexReading implements Listener {
    private final Context context;
    private final Consumer<List<List<@Nullable String>>> then;
    private final Consumer<@Nullable Throwable> failed;
    private final NodeConnection connection;
    private final List<List<@Nullable String>> rows = new ArrayList<>(1);
    private @Nullable SqlError error;

    private IndexReading(
            Context context,
            NodeConnection connection,
            Consumer<List<List<@Nullable String>>> then,
            Consumer<@Nullable Throwable> failed) {
        this.context = context;
        this.connection = connection;
        this.then = then;
        this.failed = failed;
    }

    /**
     * Starts it, unless no connection is ready for it.
     *
     * @param failed gets its error, or else what {@code then} throws
     */
    static boolean tryStart(
            Context context,
            Plan.Consult.Call call,
            long epoch,
            Consumer<List<List<@Nullable String>>> then,
            Consumer<@Nullable Throwable> failed) {
        Session session = context.session();
        Transaction transaction = context.transaction();
        NodeConnection connection = transaction.joined(call.node()) != null
                ? transaction.join(call.node(), Use.CONTROL)
                : session.connections().poll(call.node(), session.committedSettings());
        if (connection == null) {
            return false;
        }
        IndexReading reading = new IndexReading(context, connection, then, failed);
        if (!connection.isOpen() || connection.leastEpoch() > epoch) {
            reading.release();
            return false;
        }
        if (reading.isVisit()) {
            connection.serve(session.committedSettings().encoding(), notice -> {});
        }
        connection.query(context.services().indexes().readingWithSnapshot(call.routine(), call.argument()));
        connection.listen(reading);
        return true;
    }

    @Override
    public void message(byte type, ByteBuf in, int index, int length) {
        if (type == Backend.DATA_ROW) {
            rows.add(DataRow.texts(Listener.copy(type, in, index, length).body(), connection.encoding()));
        } else if (type == Backend.ERROR) {
            error = connection.errorOf(Listener.copy(type, in, index, length));
        } else if (type == Backend.READY) {
            end(error);
        }
    }

    @Override
    public void lost(SqlError cause) {
        end(cause);
    }

    private void end(@Nullable SqlError outcome) {
        connection.listen(null);
        release();
        if (outcome != null) {
            failed.accept(outcome);
            return;
        }
        try {
            context.session().connections().checkCancel();
            then.accept(rows);
        } catch (RuntimeException failure) {
            failed.accept(failure);
        }
    }

    private void release() {
        if (isVisit()) {
            context.session().connections().giveBack(connection);
        }
    }

    private boolean isVisit() {
        return context.transaction().joined(connection.node()) == null;
    }
}
