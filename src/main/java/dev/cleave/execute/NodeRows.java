package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.execute.rows.Rows;
import dev.cleave.node.NodeConnection;
import dev.cleave.wire.Backend;
import dev.cleave.wire.Formats;
import dev.cleave.wire.Frontend.Target;
import dev.cleave.wire.Requests;
import dev.cleave.wire.RowDescription;
import dev.cleave.wire.Values;
import java.util.ArrayDeque;
import java.util.function.IntSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The rows of one statement on one node. */
final class NodeRows implements Rows {
    /** A portal on the node, and how many rows to ask of it at a time; 0 is all. */
    record Paging(String portal, IntSupplier size) {
        static final Paging NONE = new Paging("", () -> 0);
    }

    private final NodeConnection connection;
    private final OidMap oids;
    private final Paging paging;
    private final UnaryOperator<SqlError> explain;
    private final ArrayDeque<byte[]> arrived = new ArrayDeque<>();
    private @Nullable RowDescription columns;
    private @Nullable SqlError error;
    private String tag = "";
    private boolean described;
    private boolean holdsOids;
    private boolean reading;
    private boolean suspended = true;

    /** Goes on with a portal that the node has suspended, unless {@link #start} is called first. */
    NodeRows(NodeConnection connection, OidMap oids, Paging paging, UnaryOperator<SqlError> explain) {
        this.connection = connection;
        this.oids = oids;
        this.paging = paging;
        this.explain = explain;
    }

    /** Sends the statement, and does not wait for it. */
    NodeRows start(String sql, int[] types, Values values, Formats results) {
        byte[] text = connection.encoding().encode(sql);
        int[] typesOnNode = oids.onNode(types);
        Requests request = connection.request();
        request.parse("", text, typesOnNode);
        request.bind(paging.portal(), "", values, results);
        fetch();
        return this;
    }

    @Override
    public @Nullable RowDescription columns() {
        while (!described && advance()) {
            // Until the description has come.
        }
        return columns;
    }

    @Override
    public byte @Nullable [] next() {
        while (arrived.isEmpty() && advance()) {
            // Until a row has come.
        }
        return arrived.poll();
    }

    @Override
    public String tag() {
        return tag;
    }

    @Override
    public void suspend() {
        while (reading) {
            advance();
        }
    }

    @Override
    public void close() {
        if (suspended) {
            suspended = false;
            connection.closePortalLater(paging.portal());
        }
    }

    private void fetch() {
        Requests request = connection.request();
        if (!described) {
            request.describe(Target.PORTAL, paging.portal());
        }
        request.execute(paging.portal(), paging.size().getAsInt());
        connection.sync();
        reading = true;
        suspended = false;
    }

    /** Takes one step, or says that there is none left. */
    private boolean advance() {
        if (reading) {
            try {
                read(connection.receive());
            } catch (SqlError failure) {
                throw explain.apply(failure);
            }
        } else if (suspended) {
            fetch();
        } else {
            return false;
        }
        return true;
    }

    private void read(Backend message) {
        switch (message.type()) {
            case Backend.ROW_DESCRIPTION -> {
                oids.describeOnHome(message.body());
                columns = RowDescription.read(message.body());
                holdsOids = oids.affectsValuesOf(columns);
                described = true;
            }
            case Backend.NO_DATA -> described = true;
            case Backend.DATA_ROW -> {
                if (holdsOids && columns != null) {
                    oids.rowOnHome(message.body(), columns);
                }
                arrived.add(message.body());
            }
            case Backend.PORTAL_SUSPENDED -> suspended = true;
            case Backend.COMMAND_COMPLETE -> {
                tag = message.tag();
                if (!paging.portal().isEmpty()) {
                    connection.closePortalLater(paging.portal());
                }
            }
            case Backend.ERROR -> error = message.error(connection.encoding());
            case Backend.READY -> {
                reading = false;
                if (error != null) {
                    throw error;
                }
            }
            default -> {}
        }
    }
}
