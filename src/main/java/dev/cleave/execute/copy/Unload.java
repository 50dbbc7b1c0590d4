package dev.cleave.execute.copy;

import dev.cleave.execute.rows.Rows;
import dev.cleave.execute.rows.Tags;
import dev.cleave.model.Cluster;
import dev.cleave.node.NodeConnection;
import dev.cleave.plan.Plan;
import dev.cleave.session.Client;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Statement;
import dev.cleave.wire.Backend;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Encoding;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * COPY TO STDOUT from several nodes, framed as PostgreSQL frames it: a message a row, one header and, in binary, one
 * trailer. The binary header travels with whatever follows it.
 */
public final class Unload {
    private static final byte[] TRAILER = {-1, -1};

    private final Statement.Copy copy;
    private final Dialect dialect;
    private final Client client;
    private final Nodes nodes;
    private boolean opened;
    private boolean headerDue;
    private boolean headerSent;
    private byte[] binaryHeader = {};
    private long count;

    public Unload(Statement.Copy copy, Client client, Nodes nodes) {
        this.copy = copy;
        this.dialect = Dialect.of(copy.options());
        this.client = client;
        this.nodes = nodes;
    }

    public boolean isBinary() {
        return dialect.isBinary();
    }

    /** The same COPY of another query. */
    public String copyOf(String query) {
        return new Splice(copy.text())
                .replace(copy.source(), " (" + query + "\n)")
                .apply();
    }

    /**
     * Passes on the output of a COPY on each node, and returns the number of rows.
     *
     * @param together whether they start at once, as reads do so that their snapshots lie close together
     */
    public long concatenate(List<Plan.Task> copies, boolean together) {
        Set<String> started = new HashSet<>();
        for (Plan.Task task : copies) {
            if (together && started.add(task.node())) {
                nodes.join(task.node()).query(task.sql());
            }
        }
        for (Plan.Task task : copies) {
            NodeConnection connection = nodes.join(task.node());
            if (!started.remove(task.node())) {
                connection.query(task.sql());
            }
            connection.finish(this::pass);
        }
        return end();
    }

    /** Writes the rows of any plan. An empty COPY on home checks the options first, and gives the header. */
    public long format(List<String> columns, Supplier<Rows> start) {
        NodeConnection home = nodes.join(Cluster.HOME);
        Encoding encoding = dialect.encoding(client.encoding(), home);
        home.query(copyOf(columns.stream()
                .map(name -> "NULL AS " + Quote.identifier(name))
                .collect(Collectors.joining(", ", "SELECT ", " WHERE false"))));
        home.finish(this::pass);
        Rows rows = start.get();
        FieldWriter writer = new FieldWriter(dialect);
        // A binary row is the body of a DataRow.
        for (byte[] row = rows.next(); row != null; row = rows.next(), count++) {
            send(isBinary() ? row : encoding.encode(writer.line(columns, DataRow.texts(row, client.encoding()))));
        }
        return end();
    }

    private void pass(Backend message) {
        switch (message.type()) {
            case Backend.COPY_OUT -> {
                if (!opened) {
                    client.out().message(Backend.COPY_OUT, message.body());
                }
                opened = true;
                headerDue = isBinary() || dialect.hasHeaderLine();
            }
            case Backend.COPY_DATA -> {
                byte[] row = headerDue ? afterHeader(message.body()) : message.body();
                if (row != null && !(isBinary() && Arrays.equals(row, TRAILER))) {
                    send(row);
                }
            }
            case Backend.COMMAND_COMPLETE -> count += Tags.countOf(message.tag());
            default -> {}
        }
    }

    private byte @Nullable [] afterHeader(byte[] first) {
        boolean wanted = !headerSent;
        headerDue = false;
        headerSent = true;
        if (!isBinary()) {
            return wanted ? first : null;
        } else if (wanted) {
            binaryHeader = Arrays.copyOf(first, TupleSplitter.HEADER_BYTES);
        }
        return Arrays.copyOfRange(first, TupleSplitter.HEADER_BYTES, first.length);
    }

    private void send(byte[] row) {
        byte[] message = row;
        if (binaryHeader.length > 0) {
            message = Arrays.copyOf(binaryHeader, binaryHeader.length + row.length);
            System.arraycopy(row, 0, message, binaryHeader.length, row.length);
            binaryHeader = new byte[0];
        }
        client.out().message(Backend.COPY_DATA, message);
        client.flushIfFull();
        nodes.checkCancel();
    }

    private long end() {
        if (isBinary()) {
            send(TRAILER);
        }
        client.out().message(Backend.COPY_DONE);
        return count;
    }
}
