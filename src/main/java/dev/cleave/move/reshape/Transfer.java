package dev.cleave.move.reshape;

import static java.util.Objects.requireNonNull;

import dev.cleave.move.MoverConnection;
import dev.cleave.node.AdminConnection;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/**
 * Brings one table's rows to where its new shape wants them. Each node reads its rows once, whatever the number of
 * nodes, and the router holds one row at a time. After a failure the connections are fit only to be closed.
 *
 * @param columns quoted, without the generated ones
 * @param oldOwner SQL for the number of the node that has the row {@code r}; null if every node has
 * @param newOwner likewise
 */
record Transfer(
        String table,
        List<String> columns,
        CopyFormat format,
        @Nullable String oldOwner,
        @Nullable String newOwner) {

    /** @param sent is told the size of each row that leaves a node */
    void run(List<MoverConnection> nodes, IntConsumer sent) {
        // Home comes last, so that the rows of a plain table are not read again where they have arrived.
        for (int source = nodes.size() - 1; source >= 0; source--) {
            if (oldOwner == null) {
                nodes.get(source).run("DELETE FROM %s r WHERE %s <> %d".formatted(table, newOwner, source));
                continue;
            }
            try {
                send(nodes, source, sent);
            } catch (SQLException e) {
                throw AdminConnection.error(e);
            }
        }
    }

    private void send(List<MoverConnection> nodes, int source, IntConsumer sent) throws SQLException {
        Map<Integer, CopyIn> targets = new HashMap<>();
        CopyOut out = nodes.get(source)
                .copying()
                .copyOut("COPY (%s) TO STDOUT (FORMAT %s)".formatted(leaving(source), format));
        int header = format.header().length;
        for (byte[] message = out.readFromCopy(); message != null; message = out.readFromCopy()) {
            ByteBuffer row = ByteBuffer.wrap(message).position(header);
            header = 0;
            if (format.isTrailer(row)) {
                continue;
            }
            int owner = format.takeFirstField(row);
            int first = newOwner == null ? 0 : owner;
            int last = newOwner == null ? nodes.size() - 1 : owner;
            for (int target = first; target <= last; target++) {
                if (target != source) {
                    if (!targets.containsKey(target)) {
                        targets.put(target, receive(nodes.get(target)));
                    }
                    requireNonNull(targets.get(target)).writeToCopy(message, row.position(), row.remaining());
                }
            }
            sent.accept(row.remaining());
        }
        for (CopyIn in : targets.values()) {
            in.writeToCopy(format.trailer(), 0, format.trailer().length);
            in.endCopy();
        }
    }

    /** The rows that a node must send, each led by the number of a node. */
    private String leaving(int source) {
        List<String> fields = new ArrayList<>(columns);
        fields.add(0, newOwner == null ? "0::pg_catalog.int2" : newOwner);
        String list = String.join(", ", fields);
        return newOwner == null
                ? "SELECT %s FROM %s r WHERE %s = %d".formatted(list, table, oldOwner, source)
                : "DELETE FROM %s r WHERE %s <> %d RETURNING %s".formatted(table, newOwner, source, list);
    }

    private CopyIn receive(MoverConnection node) throws SQLException {
        String list = columns.isEmpty() ? "" : "(" + String.join(", ", columns) + ")";
        CopyIn in = node.copying().copyIn("COPY %s %s FROM STDIN (FORMAT %s)".formatted(table, list, format));
        in.writeToCopy(format.header(), 0, format.header().length);
        return in;
    }
}
