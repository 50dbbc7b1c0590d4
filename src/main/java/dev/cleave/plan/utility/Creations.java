package dev.cleave.plan.utility;

import dev.cleave.error.SqlError;
import dev.cleave.model.Relation;
import dev.cleave.model.Type;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Routing;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Name;
import dev.cleave.sql.Query;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Statements;
import dev.cleave.sql.Token;
import dev.cleave.sql.Tokens;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** CREATE. An object lives where its schema and the relations that it is built on do. */
final class Creations {
    private final UtilityCommand command;
    private final Tokens in;

    Creations(UtilityCommand command) {
        this.command = command;
        this.in = command.in;
    }

    Routing route() {
        Routing routing = ServerObjects.route(command, "CREATE");
        if (routing != null) {
            return routing;
        } else if (RoleCommands.areNext(in)) {
            return RoleCommands.route(command);
        }
        boolean replace = in.accept("or", "replace");
        in.acceptAny("global", "local");
        boolean temporary = in.acceptAny("temp", "temporary");
        in.acceptAny("unlogged", "foreign", "constraint");
        in.accept("recursive");
        boolean unique = in.accept("unique");
        return switch (in.next().value()) {
            case "table", "sequence" -> table(temporary);
            case "view" -> view(temporary, replace);
            case "index" -> in.accept("concurrently") ? new ConcurrentIndexes(command).create(unique) : index();
            case "trigger", "policy" -> partOf("on");
            case "rule" -> partOf("to");
            case "statistics" -> partOf("from");
            case "function", "procedure" -> routine();
            case "type", "domain", "aggregate" -> in(command.residences.ofNew(in.name()));
            default -> in(Residence.EVERYWHERE);
        };
    }

    private Routing in(Residence residence) {
        return command.changes(residence).on(residence);
    }

    private Routing partOf(String keywordBeforeTable) {
        in.require(command.skipPast(keywordBeforeTable));
        return in(command.relation(false).residence());
    }

    /** A unique index or an expression can fail on a row. */
    private Routing index() {
        in.require(command.skipPast("on"));
        UtilityCommand.Subject table = command.relation(false);
        return checking(table.relation(), table.residence());
    }

    private Routing checking(@Nullable Relation table, Residence residence) {
        if (table == null || residence != Residence.EVERYWHERE) {
            return in(residence);
        }
        Plan plan = command.plan(command.text, command.cluster.otherNodes(), command.text);
        return command.changes(residence).routing(RowChecks.ofOwnedRows(plan, table, command.cluster));
    }

    private Routing table(boolean temporary) {
        in.accept("if", "not", "exists");
        Name name = in.name();
        Residence residence = temporary ? Residence.TEMPORARY : command.residences.ofNew(name);
        // The rows of a default partition must not belong in the new one.
        Relation parent = in.accept("partition", "of") ? command.residences.find(in.name()) : null;
        while (!in.atEnd()) {
            if (in.accept("as", "execute")) {
                throw SqlError.refusal("CREATE TABLE AS EXECUTE is not supported", "Write the query in its place.");
            } else if ((in.accept("(", "like") || in.accept(",", "like"))
                    && in.peek().isName()) {
                checkModel(in.name(), residence);
            } else if (!in.atEnd()) {
                in.next();
            }
        }
        return checking(parent, residence);
    }

    private void checkModel(Name name, Residence residence) {
        Relation model = command.residences.find(name);
        if (model != null
                && !command.hasOneNode()
                && residence == Residence.EVERYWHERE
                && command.residences.of(model) != Residence.EVERYWHERE) {
            throw SqlError.refusal(
                    "a permanent table cannot be LIKE " + name + ", which only home has", "List its columns.");
        }
    }

    private Routing view(boolean temporary, boolean replace) {
        Name name = in.name();
        in.require(command.skipPast("as"));
        Query query = Statements.query(in);
        Residence residence = temporary
                ? Residence.TEMPORARY
                : command.residences.ofNew(name).narrowest(command.residences.of(query));
        Relation old = replace && residence != Residence.TEMPORARY ? command.residences.find(name) : null;
        if (old != null && !old.isTemporary() && !command.hasOneNode() && command.residences.of(old) != residence) {
            throw SqlError.refusal(
                    "view " + name + " cannot be replaced so that it starts or stops reading a materialized view",
                    "Drop it and create it again.");
        }
        return in(residence);
    }

    /** The other nodes could not check a body that reads what only home has, and will never run it. */
    private Routing routine() {
        Residence residence = command.residences.ofNew(in.name()).narrowest(signature());
        command.changes(residence);
        if (residence != Residence.EVERYWHERE || !command.skipPast("as") || !mentionsWhatOnlyHomeHas(in.peek())) {
            return command.on(residence);
        }
        String unchecked = """
                DECLARE before text := pg_catalog.current_setting('check_function_bodies');
                BEGIN
                  PERFORM pg_catalog.set_config('check_function_bodies', 'off', true);
                  EXECUTE %s;
                  PERFORM pg_catalog.set_config('check_function_bodies', before, true);
                END""".formatted(Quote.literal(command.text));
        return command.everywhere("DO " + Quote.literal(unchecked));
    }

    /** Reads a routine's arguments and result. A name that another follows is an argument's own, and no type. */
    private Residence signature() {
        Residence residence = Residence.EVERYWHERE;
        int depth = 0;
        boolean atResult = false;
        while (!in.atEnd()) {
            if (depth == 0 && in.accept("returns")) {
                in.acceptAny("setof", "table");
                atResult = true;
            } else if (in.at("(") || in.at(")")) {
                depth += in.next().is("(") ? 1 : -1;
                atResult = false;
            } else if (depth == 0 && !atResult) {
                break;
            } else if (in.atName()) {
                Type type = command.residences.findType(in.name());
                if (atResult || Stream.of(",", ")", "[", "=", "default").anyMatch(in::at)) {
                    residence = residence.narrowest(command.residences.ofRows(type));
                }
                atResult = false;
            } else {
                in.next();
                atResult = false;
            }
        }
        return residence;
    }

    private boolean mentionsWhatOnlyHomeHas(Token body) {
        List<Token> tokens;
        try {
            tokens = Lexer.tokens(body.value(), true);
        } catch (SqlError notSql) {
            return false;
        }
        return tokens.stream()
                .filter(Token::isName)
                .flatMap(name -> command.cluster.schema().relationsNamed(name.value()).values().stream())
                .anyMatch(relation -> command.residences.of(relation) != Residence.EVERYWHERE);
    }
}
