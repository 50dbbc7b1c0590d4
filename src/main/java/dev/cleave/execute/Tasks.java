package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.execute.ship.Shipments;
import dev.cleave.model.Cluster;
import dev.cleave.node.NodeConnection;
import dev.cleave.plan.Plan.Task;
import dev.cleave.sql.Statement;
import dev.cleave.transaction.Transaction;
import dev.cleave.transaction.Use;
import java.util.ArrayList;
import java.util.List;

/** Starts the tasks of one execution on their nodes. */
final class Tasks {
    private final Context context;
    private final Shape shape;
    private final Portal portal;
    private final Use use;
    private final Watch watch;
    private final List<String> visited = new ArrayList<>();

    Tasks(Context context, Shape shape, Portal portal, Use use) {
        this.context = context;
        this.shape = shape;
        this.portal = portal;
        this.use = use;
        watch = new Watch(context.session().connections(), !commitsOnNode());
    }

    Watch watch() {
        return watch;
    }

    List<String> visited() {
        return visited;
    }

    /** Before any of the tasks starts, since it may need their connections. */
    void loadOids(List<Task> tasks) {
        tasks.forEach(task -> context.view().oids(shape.epoch(), task.node()));
    }

    NodeRows start(Task task, Shipments shipped, Output output) {
        context.session().connections().checkCancel();
        Shipments.Load load = shipped.loadFor(task);
        OidMap oids = context.view().oids(shape.epoch(), task.node());
        NodeConnection connection = context.transaction().join(task.node(), use);
        visited.add(task.node());
        boolean defines =
                shape.statement() instanceof Statement.CreateAs && task.sql().endsWith(" WITH NO DATA");
        if ((use == Use.BLIND_WRITE || defines) && !task.node().equals(Cluster.HOME)) {
            // DDL gives the same notices on every node.
            connection.serve(connection.encoding(), notice -> {});
        }
        NodeRows.Paging paging = output.paged()
                ? new NodeRows.Paging(context.cursors().newPortalName(), portal::pageSize)
                : NodeRows.Paging.NONE;
        NodeRows rows = new NodeRows(connection, oids, paging, watch, error -> explain(error, task, connection));
        if (output.limited() && !output.paged() && use == Use.READ) {
            rows.makeStoppable(!context.transaction().isAutocommit());
        }
        if (portal.trace != null) {
            portal.trace.started(task, shipped, rows::figures);
        }
        return rows.start(task.sql(), load, output.formats());
    }

    private boolean commitsOnNode() {
        return use != Use.READ && use != Use.CONTROL && context.transaction().isAutocommit();
    }

    private SqlError explain(SqlError error, Task task, NodeConnection connection) {
        if (commitsOnNode() && !connection.isOpen()) {
            return Transaction.unknownOutcome(task.node(), error);
        }
        // A position in rewritten text would mislead.
        return task.sql().equals(shape.text())
                        || task.sql().equals(shape.statement().text())
                ? error
                : error.with(SqlError.POSITION, null);
    }
}
