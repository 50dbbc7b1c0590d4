package dev.cleave.plan.utility;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.model.Cluster;
import dev.cleave.plan.Effect;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Routing;
import dev.cleave.plan.Scope;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Tokens;
import java.util.Set;

/**
 * Routes DDL and the other statements that have no tree. It reads only the words that decide where a statement runs and
 * whether every node would do the same; the nodes check the rest.
 */
public final class UtilityPlanner {
    private UtilityPlanner() {}

    public static Routing route(Statement.Utility statement, Cluster cluster, Scope scope) {
        UtilityCommand command = new UtilityCommand(statement.text(), cluster, scope);
        try {
            return route(command);
        } catch (SqlError error) {
            if (!error.state().equals(SqlState.SYNTAX_ERROR)) {
                return UtilityRouting.refused(command.flags(), error);
            } else if (command.hasOneNode()) {
                return command.changes(Residence.EVERYWHERE).onHome();
            }
            return unreadable(command.text, error);
        }
    }

    /** Home most likely finds a syntax error too. If it does not, the refusal rolls the statement back. */
    private static Routing unreadable(String text, SqlError error) {
        return UtilityRouting.of(
                Set.of(Effect.WRITES), text, new Plan.Evaluate(new Plan.Task(Cluster.HOME, text), rows -> {
                    throw SqlError.refusal(
                            "cannot tell where to run this statement: " + error.getMessage(),
                            "Write it in another way.");
                }));
    }

    private static Routing route(UtilityCommand command) {
        Tokens in = command.in;
        return switch (in.next().value()) {
            case "create" -> new Creations(command).route();
            case "alter" -> new Alterations(command).alter();
            case "drop" -> new Alterations(command).drop();
            case "comment", "security", "grant", "revoke" -> new Alterations(command).annotate();
            case "truncate" -> new TableCommands(command).truncate();
            case "lock" -> new TableCommands(command).lock();
            case "refresh" -> new TableCommands(command).refresh();
            case "vacuum" -> new Maintenance(command).vacuum();
            case "analyze", "analyse" -> new Maintenance(command).analyze();
            case "reindex" -> new Maintenance(command).reindex();
            case "cluster" -> new Maintenance(command).cluster();
            case "reassign" ->
                command.with(Effect.REASSIGNS_OWNED)
                        .changes(Residence.EVERYWHERE)
                        .on(Residence.EVERYWHERE);
            case "checkpoint" -> command.on(Residence.EVERYWHERE);
            case "notify" ->
                command.with(Effect.WRITES, Effect.NOTIFIES, Effect.NOTIFIES_IN_PLACE)
                        .onHome();
            case "set" ->
                command.onlyWithOneNode(
                        "SET TRANSACTION SNAPSHOT", "A snapshot belongs to one node. Use a single transaction.");
            case "load" ->
                throw SqlError.refusal(
                        "LOAD is not supported, as clients share connections",
                        "Name the library in session_preload_libraries on every node.");
            case "prepare", "commit", "rollback" ->
                throw SqlError.refusal(
                        "PREPARE TRANSACTION, COMMIT PREPARED and ROLLBACK PREPARED are not supported",
                        "Use COMMIT, which is atomic across nodes.");
            default -> command.changes(Residence.EVERYWHERE).on(Residence.EVERYWHERE);
        };
    }
}
