package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.node.NodeConnection;
import dev.cleave.sql.Statement;
import dev.cleave.wire.Backend;
import dev.cleave.wire.Body;
import dev.cleave.wire.Frontend.Target;
import dev.cleave.wire.Requests;
import dev.cleave.wire.RowDescription;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Has PostgreSQL analyse a statement without running it, which also yields its errors in PostgreSQL's own words. */
final class Describer {
    private final SchemaView view;
    private final PreparedStatements statements;
    private final Cursors cursors;

    Describer(SchemaView view, PreparedStatements statements, Cursors cursors) {
        this.view = view;
        this.statements = statements;
        this.cursors = cursors;
    }

    /** The description, if no node has to be asked. */
    static @Nullable Description known(Shape shape) {
        Statement statement = shape.statement();
        boolean plain = !(statement instanceof Statement.Dml
                || statement instanceof Statement.Explain
                || statement instanceof Statement.Show
                || statement instanceof Statement.Execute
                || statement instanceof Statement.Fetch
                || statement instanceof Statement.Declare
                || statement instanceof Statement.Call
                || statement instanceof Statement.CreateAs
                || statement instanceof Statement.Unparsed);
        return plain ? new Description(shape.key().types(), null) : shape.description();
    }

    Description describe(Shape shape) {
        Description description = known(shape);
        if (description != null) {
            return description;
        }
        Statement statement = shape.statement();
        if (statement instanceof Statement.Execute execute) {
            Description target = statements.get(execute.name()).promised();
            return new Description(shape.key().types(), target == null ? null : target.result());
        }
        if (statement instanceof Statement.Fetch fetch) {
            return ask(
                    shape.epoch(),
                    cursors.nodeOf(fetch.name()),
                    shape.text(),
                    shape.key().types());
        }
        String text = statement instanceof Statement.Explain explain && explain.inner() instanceof Statement.Execute
                ? explain.prefix() + " SELECT"
                : shape.text();
        description = describe(shape.epoch(), text, shape.key().types());
        if (statement instanceof Statement.Unparsed unparsed) {
            throw SqlError.refusal(
                    "this statement is valid, but Cleave cannot read it: " + unparsed.reason(),
                    "Write it in another way, and please report it.");
        }
        shape.described(description);
        return description;
    }

    Description describe(Epoch epoch, String text, int[] types) {
        return AnyNode.run(epoch.cluster(), Cluster.HOME, node -> ask(epoch, node, text, types));
    }

    /** The columns of a cursor that SQL declared. */
    @Nullable
    RowDescription describeCursor(Epoch epoch, String name) {
        String node = cursors.nodeOf(name);
        OidMap oids = view.oids(epoch, node);
        return view.onOwnConnection(node, connection -> {
                    connection.request().describe(Target.PORTAL, name);
                    return read(connection, oids);
                })
                .result();
    }

    private Description ask(Epoch epoch, String node, String text, int[] types) {
        OidMap oids = view.oids(epoch, node);
        int[] typesOnNode = oids.onNode(types);
        return view.onOwnConnection(node, connection -> {
            byte[] sql = connection.encoding().encode(text);
            Requests request = connection.request();
            request.parse("", sql, typesOnNode);
            request.describe(Target.STATEMENT, "");
            return read(connection, oids);
        });
    }

    private static Description read(NodeConnection connection, OidMap oids) {
        connection.sync();
        List<Backend> answers = new ArrayList<>();
        connection.finish(answers::add);
        int[] parameters = {};
        RowDescription result = null;
        for (Backend answer : answers) {
            if (answer.type() == Backend.PARAMETER_DESCRIPTION) {
                parameters = Arrays.stream(Body.of(answer.body()).oids())
                        .map(oids::onHome)
                        .toArray();
            } else if (answer.type() == Backend.ROW_DESCRIPTION) {
                oids.describeOnHome(answer.body());
                result = RowDescription.read(answer.body());
            }
        }
        return new Description(parameters, result);
    }
}
