package dev.cleave.plan.reach;

import dev.cleave.model.Relation;
import dev.cleave.plan.Effect;
import dev.cleave.plan.Effects;
import dev.cleave.plan.bind.Site;
import dev.cleave.plan.utility.Residences;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** The commands in {@link StoredCode} that are not queries: DDL, SET, NOTIFY and dynamic SQL. */
final class StoredCommands {
    private static final Set<String> DDL = Set.of("create", "alter", "drop", "grant", "revoke", "reassign", "import");
    /** After THEN or ELSE, a word that one of these follows is a column of a CASE and not a command. */
    private static final Set<String> AFTER_A_VALUE =
            Set.of("when", "else", "end", "and", "is", "in", "not", "like", "ilike", "between", "collate", "at");

    private static final Set<String> TEMPORARY = Set.of("temp", "temporary");
    private static final Pattern DDL_IN_A_STRING = Pattern.compile(
            "(?i)['$]\\s*(create(?!\\s+temp)|alter|drop|grant|revoke|comment\\s+on|refresh\\s+materialized)\\s");
    private static final Pattern TEMPORARY_IN_A_STRING = Pattern.compile("(?i)['$]\\s*create\\s+temp");
    private static final Pattern TRUNCATE_IN_A_STRING = Pattern.compile("(?i)['$]\\s*truncate\\s");
    private static final Pattern LISTEN_IN_A_STRING = Pattern.compile("(?i)['$]\\s*(un)?listen\\s");
    private static final Pattern SET_IN_A_STRING =
            Pattern.compile("(?i)['$]\\s*(set(?!\\s+local)|reset)\\s|set_config\\s*\\(\\s*(''|[%$])");

    private final Reach reach;
    private final Footprint footprint;
    private final Site site;
    private final String text;

    StoredCommands(Reach reach, Site site, String text) {
        this.reach = reach;
        this.footprint = reach.footprint;
        this.site = site;
        this.text = text;
    }

    /** Looks at the start of a command, and says whether that leaves nothing in it to read. */
    boolean read(Words command) {
        if (command.is(0, "commit") || command.is(0, "rollback")) {
            reach.notifications.commit();
        }
        if (!(command.isName(1) || (command.is(0, "unlisten") && command.is(1, "*")))
                || command.isAny(1, AFTER_A_VALUE)) {
            return false;
        }
        if (command.isAny(0, DDL) || (command.is(0, "comment") && command.is(1, "on"))) {
            return define(command);
        } else if (command.is(0, "set") || command.is(0, "reset")) {
            set(command.span(0, command.size()).of(text));
        } else if (command.is(0, "notify")) {
            reach.notifications.command(site);
        } else if (command.is(0, "listen") || command.is(0, "unlisten")) {
            refuseListening();
        } else if (command.is(0, "refresh") && command.is(1, "materialized")) {
            refresh(command.from(Math.min(command.is(3, "concurrently") ? 4 : 3, command.size() - 1)));
        }
        return false;
    }

    /** PL/pgSQL's EXECUTE. Its text is put together at run time, so the strings nearby are the only clue. */
    void execute() {
        reach.dynamicSql(site);
        reach.builtIns.mayCall(text, site);
        if (LISTEN_IN_A_STRING.matcher(text).find()) {
            refuseListening();
        }
        if (DDL_IN_A_STRING.matcher(text).find()) {
            changeSchema();
        }
        if (TEMPORARY_IN_A_STRING.matcher(text).find()) {
            changeTemporarySchema();
        }
        if (TRUNCATE_IN_A_STRING.matcher(text).find()) {
            truncate(site.context().schema().relations());
        }
        if (SET_IN_A_STRING.matcher(text).find()) {
            footprint.add(Effect.PINS_HOME);
            footprint.homeNeeds.add("a setting that dynamic SQL changes");
        }
    }

    /** Only changes to single rows are captured for the copies. */
    void truncate(Collection<Relation> tables) {
        if (tables.stream().anyMatch(new Residences(site.context())::isReplicated)) {
            footprint.refuse(
                    site.name() + " may truncate a replicated table, whose copies would keep their rows",
                    "Use DELETE, or send TRUNCATE as a statement of its own.");
        }
    }

    private void refuseListening() {
        footprint.refuse(site.name() + " runs LISTEN or UNLISTEN", "Send it as a statement of its own.");
    }

    private void refresh(Words name) {
        footprint.add(Effect.WRITES);
        footprint.homeNeeds.add("a materialized view");
        Relation relation = site.context().relation(name.nameAt(0));
        Relation.View view = relation == null ? null : relation.view();
        if (relation != null && view != null) {
            footprint.touch(relation);
            reach.once("refresh", relation.oid(), "", site, () -> reach.code(view.query(), site));
        }
    }

    private boolean define(Words command) {
        if (isTemporary(command)) {
            changeTemporarySchema();
            return !command.is(0, "create");
        }
        if (reach.definitions != null) {
            reach.definitions.add(command.span(0, command.size()).of(text));
            return true;
        }
        changeSchema();
        return !command.contains("select");
    }

    /** Whether the command makes a temporary table, or names one that exists or that the same code makes. */
    private boolean isTemporary(Words command) {
        if (command.isAny(1, TEMPORARY) || command.isAny(2, TEMPORARY) || command.isAny(3, TEMPORARY)) {
            return true;
        }
        for (int i = 1; i < command.size(); i++) {
            if (command.isName(i) && command.isAny(i - 1, Set.of("table", "exists", "on"))) {
                Relation relation = site.context().relation(command.nameAt(i));
                String creation = "(?i)temp(orary)?\\s+table\\s+(if\\s+not\\s+exists\\s+)?\"?%s\\b";
                if (relation != null
                        ? relation.isTemporary()
                        : !command.is(i, "if")
                                && Pattern.compile(creation.formatted(
                                                Pattern.quote(command.get(i).value())))
                                        .matcher(text)
                                        .find()) {
                    return true;
                }
            }
        }
        return false;
    }

    private void changeSchema() {
        footprint.add(Effect.CHANGES_SCHEMA);
        footprint.add(Effect.WRITES);
        footprint.homeNeeds.add(site.name());
        if (site.context().cluster().nodes().size() > 1) {
            footprint.refuse(
                    site.name() + " changes the schema, which would then differ between nodes",
                    "Send the DDL as statements of its own.");
        }
    }

    private void changeTemporarySchema() {
        footprint.flags.addAll(
                List.of(Effect.CHANGES_TEMPORARY_SCHEMA, Effect.CANNOT_PREPARE, Effect.PINS_HOME, Effect.WRITES));
        footprint.homeNeeds.add("a temporary table");
    }

    private void set(String command) {
        for (Statement statement : Statements.parse(command, site.context().standardStrings())) {
            if (statement instanceof Statement.Set set) {
                for (String name : set.names()) {
                    reach.changeSetting(new Effects.SettingChange(parameters -> name, parameters -> set.local()));
                }
            } else if (statement instanceof Statement.ResetAll) {
                footprint.refuse(site.name() + " runs RESET ALL", "Send it as a statement of its own.");
            }
        }
    }
}
