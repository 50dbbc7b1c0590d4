package dev.cleave.plan.utility;

import dev.cleave.model.Relation;
import dev.cleave.model.Type;
import dev.cleave.plan.NodeLimit;
import dev.cleave.plan.Routing;
import dev.cleave.plan.utility.UtilityCommand.Subject;
import dev.cleave.sql.Name;
import dev.cleave.sql.Span;
import dev.cleave.sql.Tokens;
import java.util.List;

/** ALTER, DROP, COMMENT, SECURITY LABEL, GRANT and REVOKE, which run where their subjects live. */
final class Alterations {
    private final UtilityCommand command;
    private final Tokens in;

    Alterations(UtilityCommand command) {
        this.command = command;
        this.in = command.in;
    }

    Routing alter() {
        if (in.at("database") || RoleCommands.areNext(in)) {
            NodeLimit.checkDefault(command);
        }
        Routing routing = ServerObjects.route(command, "ALTER");
        if (routing != null) {
            return routing;
        } else if (RoleCommands.areNext(in)) {
            return RoleCommands.route(command);
        }
        boolean sequence = in.at("sequence");
        boolean table = in.at("table");
        boolean domain = in.at("domain");
        List<Subject> subjects = subjects(false);
        Relation relation = subjects.isEmpty() ? null : subjects.get(0).relation();
        if (domain && in.at("add") && command.skipPast("check")) {
            // Each node tests the values that it has.
            command.footprintOf(command.text.substring(in.start()), "the constraint")
                    .throwObstacle();
        }
        if (relation != null && table) {
            return new TableChanges(command, relation, subjects.get(0).residence()).route();
        } else if (sequence && !subjects.isEmpty() && subjects.get(0).residence() == Residence.EVERYWHERE) {
            return sequenceOptions();
        }
        return on(subjects);
    }

    /** Each node's sequence has bounds of its own, which follow from home's once the statement has run there. */
    private Routing sequenceOptions() {
        if (in.at("owner") || in.at("rename") || in.at("set")) {
            return command.on(Residence.EVERYWHERE);
        }
        String head = command.text.substring(0, in.end());
        if (!command.skipPast("owned")) {
            return command.onHome();
        }
        in.expect("by");
        return command.everywhere(head + " OWNED BY " + in.name().span().of(command.text));
    }

    Routing drop() {
        Routing routing = ServerObjects.route(command, "DROP");
        if (routing != null) {
            return routing;
        }
        return in.accept("index", "concurrently") ? new ConcurrentIndexes(command).drop() : on(subjects(false));
    }

    Routing annotate() {
        boolean grant = !in.at("on") && !in.at("label");
        if (!command.skipPast("on")) {
            return on(subjects(false)); // A grant of a role.
        } else if (in.at("database") && !atBareTable()) {
            in.next();
            return ServerObjects.namingDatabase(command.changes(Residence.EVERYWHERE));
        }
        return on(subjects(grant));
    }

    private Routing on(List<Subject> subjects) {
        return subjects.isEmpty() ? command.on(Residence.EVERYWHERE) : command.onSubjects(subjects);
    }

    /** Reads the kind of object and the names. Empty for the kinds that live on every node. */
    private List<Subject> subjects(boolean tableByDefault) {
        List<Subject> subjects = tableByDefault && atBareTable() ? command.relations(false) : subjectsByKind();
        subjects.forEach(subject -> command.changes(subject.residence()));
        if (subjects.isEmpty()) {
            command.changes(Residence.EVERYWHERE);
        }
        return subjects;
    }

    private boolean atBareTable() {
        return List.of(",", ".", "to", "from").stream().anyMatch(in.peek(1)::is);
    }

    private List<Subject> subjectsByKind() {
        in.acceptAny("materialized", "foreign");
        String kind = in.atEnd() ? "" : in.next().value();
        in.accept("if", "exists");
        return switch (kind) {
            case "table", "view", "index", "sequence" -> in.at("all") ? List.of() : command.relations(false);
            case "column" -> {
                Name column = in.name();
                in.require(column.parts().size() > 1);
                List<String> table = column.parts().subList(0, column.parts().size() - 1);
                yield List.of(command.subject(column.span(), new Name(column.span(), table)));
            }
            case "trigger", "policy", "rule", "constraint" -> {
                in.require(command.skipPast("on"));
                yield List.of(
                        in.at("domain") && in.peek(2).isName() && in.accept("domain")
                                ? type()
                                : command.relation(false));
            }
            case "type", "domain" -> in.list(tokens -> type());
            case "function", "procedure", "routine", "aggregate" -> in.list(tokens -> routine());
            case "large" -> List.of(new Subject(Span.at(in.end()), null, Residence.HOME));
            default -> List.of();
        };
    }

    private Subject type() {
        Name name = in.name();
        Type type = command.residences.findType(name);
        return new Subject(name.span(), null, Residence.ofSchema(type != null ? type.schema() : name.schema()));
    }

    private Subject routine() {
        Name name = in.name();
        if (in.at("(")) {
            in.skip();
        }
        return new Subject(in.spanFrom(name.span().start()), null, command.residences.ofRoutine(name));
    }
}
