package dev.cleave.plan.utility;

import dev.cleave.model.Relation;
import dev.cleave.plan.Effect;
import dev.cleave.plan.Routing;
import dev.cleave.plan.utility.UtilityCommand.Subject;
import dev.cleave.sql.Statement.Option;
import dev.cleave.sql.Statements;
import dev.cleave.sql.Tokens;
import java.util.List;

/** VACUUM, ANALYZE, REINDEX and CLUSTER. They change no answer, so running one again is all the repair it needs. */
final class Maintenance {
    private final UtilityCommand command;
    private final Tokens in;
    private final List<Option> options;

    Maintenance(UtilityCommand command) {
        this.command = command;
        this.in = command.in;
        this.options = Statements.options(in);
    }

    Routing vacuum() {
        command.with(Effect.OUTSIDE_TRANSACTION);
        in.accept("full");
        in.accept("freeze");
        in.accept("verbose");
        in.acceptAny("analyze", "analyse");
        return onTables();
    }

    Routing analyze() {
        command.with(Effect.WRITES);
        in.accept("verbose");
        if (in.atEnd() && command.cluster.schema().relations().stream().anyMatch(Relation::isTemporary)) {
            command.with(Effect.CANNOT_PREPARE);
        }
        return onTables();
    }

    private Routing onTables() {
        return in.atEnd() ? command.on(Residence.EVERYWHERE) : command.onSubjects(command.relations(true));
    }

    Routing reindex() {
        String kind = in.label();
        boolean concurrently = in.accept("concurrently")
                || options.stream().anyMatch(option -> option.name().equals("concurrently") && option.isOn());
        if (kind.equals("index") || kind.equals("table")) {
            return onRelation(command.relation(false), concurrently);
        }
        command.with(Effect.OUTSIDE_TRANSACTION);
        if (in.atEnd()) {
            return command.on(Residence.EVERYWHERE);
        }
        return kind.equals("schema")
                ? command.on(Residence.ofSchema(in.label()))
                : ServerObjects.namingDatabase(command);
    }

    Routing cluster() {
        in.accept("verbose");
        if (in.atEnd()) {
            return command.with(Effect.OUTSIDE_TRANSACTION).on(Residence.EVERYWHERE);
        }
        return onRelation(command.relation(false), false);
    }

    /** PostgreSQL gives each partition a transaction of its own. */
    private Routing onRelation(Subject subject, boolean concurrently) {
        Relation relation = subject.relation();
        Relation table = relation == null || relation.table() == 0
                ? relation
                : command.cluster.schema().relation(relation.table());
        boolean partitioned = table != null && table.kind() == Relation.Kind.PARTITIONED_TABLE;
        return command.with(concurrently || partitioned ? Effect.OUTSIDE_TRANSACTION : Effect.WRITES)
                .on(subject.residence());
    }
}
