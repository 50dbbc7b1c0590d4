package dev.cleave.plan.utility;

import dev.cleave.model.Cluster;
import dev.cleave.model.Relation;
import dev.cleave.plan.Effect;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Routing;
import dev.cleave.plan.utility.UtilityCommand.Subject;
import dev.cleave.sql.ColumnNames;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Statements;
import dev.cleave.sql.Tokens;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * CREATE and DROP INDEX CONCURRENTLY, which commit on each node alone. Home goes last, so it shows the change only when
 * every node has it, and running the statement again repairs whatever a failure left on the others.
 */
final class ConcurrentIndexes {
    private static final int MAX_NAME_BYTES = 63;

    private final UtilityCommand command;
    private final Tokens in;

    ConcurrentIndexes(UtilityCommand command) {
        this.command = command.with(Effect.OUTSIDE_TRANSACTION);
        this.in = command.in;
    }

    Routing create(boolean unique) {
        in.accept("if", "not", "exists");
        int namePosition = in.start();
        String given = in.at("on") ? null : in.label();
        in.expect("on");
        Subject subject = command.relation(false);
        Relation table = subject.relation();
        command.changes(subject.residence());
        if (command.hasOneNode()
                || table == null
                || subject.residence() != Residence.EVERYWHERE
                || (given != null && exists(table, given))) {
            return command.onHome(); // If the table is missing or the name is taken, home says so.
        }
        if (in.accept("using")) {
            in.label();
        }
        List<Expr> elements = new ArrayList<>(in.parenthesizedList(ConcurrentIndexes::element));
        if (in.accept("include")) {
            elements.addAll(in.parenthesizedList(ConcurrentIndexes::element));
        }
        String name = given != null ? given : defaultName(table, elements);
        String create = new Splice(command.text)
                .insert(namePosition, given != null ? "" : Quote.identifier(name) + ' ')
                .apply();
        String drop = dropIfExists(Quote.qualified(table.schema(), name));
        Routing routing = homeLast(List.of(drop, create), create);
        // Two nodes may have the same value, which shows only when the global index is filled.
        return unique && !command.residences.spreadKey(table).isEmpty()
                ? new Undoable(
                        routing,
                        Quote.qualified(table.schema(), name),
                        command.cluster.nodes().stream()
                                .map(node -> new Plan.Task(node, drop))
                                .toList())
                : routing;
    }

    Routing drop() {
        in.accept("if", "exists");
        Subject index = command.relation(false);
        command.changes(index.residence());
        boolean homeRejectsIt = !in.atEnd() && !in.at("restrict");
        return homeRejectsIt || index.residence() != Residence.EVERYWHERE
                ? command.onHome()
                : homeLast(List.of(dropIfExists(index.span().of(command.text))), command.text);
    }

    private static String dropIfExists(String index) {
        return "DROP INDEX CONCURRENTLY IF EXISTS " + index;
    }

    private Routing homeLast(List<String> offHome, String onHome) {
        List<Plan.Task> tasks = new ArrayList<>();
        for (String node : command.cluster.otherNodes()) {
            offHome.forEach(sql -> tasks.add(new Plan.Task(node, sql)));
        }
        tasks.add(new Plan.Task(Cluster.HOME, onHome));
        return command.routing(UtilityRouting.inOrder(tasks));
    }

    private static Expr element(Tokens in) {
        Expr element = Statements.expression(in);
        while (!in.at(",") && !in.at(")")) {
            in.skip();
        }
        return element;
    }

    private boolean exists(Relation table, String name) {
        return command.cluster.schema().relation(table.schema(), name) != null;
    }

    /** The name that home would choose. The others might choose another, to avoid what a failed attempt left. */
    private String defaultName(Relation table, List<Expr> elements) {
        List<String> columns = new ArrayList<>();
        for (Expr element : elements) {
            String base =
                    Objects.requireNonNullElse(ColumnNames.of(element), "expr").replace("?column?", "expr");
            String column = base;
            for (int number = 1; columns.contains(column); number++) {
                column = base + number;
            }
            columns.add(column);
        }
        String joined = String.join("_", columns);
        String name = fit(table.name(), joined, "idx");
        for (int number = 1; exists(table, name); number++) {
            name = fit(table.name(), joined, "idx" + number);
        }
        return name;
    }

    /** Shortens the longer of the two parts until the whole is short enough for a name. */
    private static String fit(String table, String columns, String suffix) {
        int room = MAX_NAME_BYTES - suffix.length() - 2;
        int tableBytes = Math.min(bytes(table), Math.max(room - bytes(columns), (room + 1) / 2));
        return clip(table, tableBytes) + '_' + clip(columns, room - tableBytes) + '_' + suffix;
    }

    private static String clip(String text, int limit) {
        String clipped = text;
        while (bytes(clipped) > limit) {
            clipped = clipped.substring(0, clipped.offsetByCodePoints(clipped.length(), -1));
        }
        return clipped;
    }

    private static int bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8).length;
    }
}
