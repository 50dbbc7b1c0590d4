package dev.cleave.execute.copy;

import dev.cleave.execute.rows.Tags;
import dev.cleave.node.NodeConnection;
import dev.cleave.session.Client;
import dev.cleave.wire.Backend;

/** A COPY that one node takes whole. The messages pass through in either direction. */
public final class OneNodeCopy {
    private final Client client;
    private final Nodes nodes;
    private final NodeConnection connection;
    private long rows;

    public OneNodeCopy(Client client, Nodes nodes, String node) {
        this.client = client;
        this.nodes = nodes;
        this.connection = nodes.join(node);
    }

    /** Returns the number of rows. */
    public long run(String sql) {
        connection.query(sql);
        connection.finish(this::pass);
        return rows;
    }

    private void pass(Backend message) {
        if (message.type() == Backend.COMMAND_COMPLETE) {
            rows = Tags.countOf(message.tag());
            return;
        }
        client.out().message(message.type(), message.body());
        if (message.type() == Backend.COPY_IN) {
            client.flush();
            passClientData();
        } else {
            client.flushIfFull();
            nodes.checkCancel();
        }
    }

    /** Before the end of the data, a node speaks only to fail. */
    private void passClientData() {
        while (!connection.hasAnswer()) {
            byte[] data = client.receiveCopyData();
            if (data == null) {
                connection.endCopy();
                return;
            }
            connection.copy().message(Backend.COPY_DATA, data);
            // Some clients send a message a row.
            if (connection.copy().size() >= NodeLoad.MESSAGE_BYTES
                    || client.inbox().peek() == null) {
                connection.flush();
            }
            nodes.checkCancel();
        }
    }
}
