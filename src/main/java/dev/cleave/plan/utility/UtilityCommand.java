package dev.cleave.plan.utility;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Relation;
import dev.cleave.plan.Effect;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Routing;
import dev.cleave.plan.Scope;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Site;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.plan.reach.Reach;
import dev.cleave.sql.Name;
import dev.cleave.sql.Span;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Tokens;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A utility statement while it is being read: its tokens, the effects found so far, and the ways to send it. */
public final class UtilityCommand {
    /** @param relation null if this epoch does not know it, or the object is no relation */
    record Subject(Span span, @Nullable Relation relation, Residence residence) {}

    public final String text;
    final Tokens in;
    final Cluster cluster;
    public final Context context;
    final Residences residences;
    /** See {@link dev.cleave.plan.Effects#changedTables}. */
    final Set<Integer> changedTables = new HashSet<>();

    private final Set<Effect> flags = EnumSet.noneOf(Effect.class);

    UtilityCommand(String text, Cluster cluster, Scope scope) {
        this.text = text;
        this.cluster = cluster;
        this.context = new Context(cluster, scope);
        this.in = Tokens.of(text, context.standardStrings());
        this.residences = new Residences(context);
    }

    boolean hasOneNode() {
        return cluster.nodes().size() == 1;
    }

    UtilityCommand with(Effect... effects) {
        flags.addAll(List.of(effects));
        return this;
    }

    /** Adds the effects of defining, changing or dropping an object that lives there. */
    UtilityCommand changes(Residence residence) {
        return residence == Residence.TEMPORARY
                ? with(Effect.WRITES, Effect.CHANGES_TEMPORARY_SCHEMA, Effect.PINS_HOME, Effect.CANNOT_PREPARE)
                : with(Effect.WRITES, Effect.CHANGES_SCHEMA);
    }

    Set<Effect> flags() {
        return flags;
    }

    /** What a piece of SQL entails that a node will run as part of the statement. */
    Footprint footprintOf(String sql, String what) {
        Reach reach = new Reach();
        reach.code(sql, Site.statement(context).in(what));
        return reach.footprint;
    }

    /** Reads a relation's name, with the ONLY, the star or the columns that some commands allow. */
    Subject relation(boolean withColumns) {
        int start = in.start();
        boolean parenthesized = in.accept("only") && in.accept("(");
        Name name = in.name();
        if (parenthesized) {
            in.expect(")");
        }
        in.accept("*");
        if (withColumns && in.at("(")) {
            in.skip();
        }
        return subject(in.spanFrom(start), name);
    }

    List<Subject> relations(boolean withColumns) {
        return in.list(tokens -> relation(withColumns));
    }

    Subject subject(Span span, Name name) {
        Relation relation = residences.find(name);
        if (relation == null) {
            with(Effect.NAMES_UNKNOWN_OBJECT);
            return new Subject(span, null, Residence.ofSchema(name.schema()));
        }
        if (relation.isTemporary()) {
            with(Effect.CANNOT_PREPARE);
        }
        return new Subject(span, relation, residences.of(relation));
    }

    /** Takes all up to and including a keyword that stands outside parentheses, and tells whether there was one. */
    boolean skipPast(String keyword) {
        while (!in.atEnd() && !in.at(keyword)) {
            in.skip();
        }
        return in.accept(keyword);
    }

    Routing onHome() {
        return routing(new Plan.Task(Cluster.HOME, text));
    }

    Routing on(Residence residence) {
        return residence == Residence.EVERYWHERE ? everywhere(text) : onHome();
    }

    Routing everywhere(String textOffHome) {
        return routing(plan(text, cluster.otherNodes(), textOffHome));
    }

    /** On home, and on those other nodes with the list cut down to the subjects that they have. */
    Routing onSubjects(List<Subject> subjects, List<String> otherNodes, Splice offHome) {
        Predicate<Subject> shared = subject -> subject.residence() == Residence.EVERYWHERE;
        if (subjects.stream().noneMatch(shared)) {
            return onHome();
        }
        if (!subjects.stream().allMatch(shared)) {
            Span list = new Span(
                    subjects.get(0).span().start(),
                    subjects.get(subjects.size() - 1).span().end());
            offHome.replace(
                    list,
                    subjects.stream()
                            .filter(shared)
                            .map(subject -> subject.span().of(text))
                            .collect(Collectors.joining(", ")));
        }
        return routing(plan(text, otherNodes, offHome.apply()));
    }

    Routing onSubjects(List<Subject> subjects) {
        return onSubjects(subjects, cluster.otherNodes(), new Splice(text));
    }

    /** Home goes first, so that errors are its own and that two such statements queue there. */
    Plan plan(String textOnHome, List<String> otherNodes, String textOffHome) {
        List<Plan.Task> tasks = new ArrayList<>(List.of(new Plan.Task(Cluster.HOME, textOnHome)));
        otherNodes.forEach(node -> tasks.add(new Plan.Task(node, textOffHome)));
        return UtilityRouting.inOrder(tasks);
    }

    Routing routing(Plan plan) {
        return UtilityRouting.of(flags, text, plan).changing(changedTables);
    }

    /** For what works only while home is the whole cluster. */
    Routing onlyWithOneNode(String construct, String hint) {
        if (!hasOneNode()) {
            throw SqlError.refusal(construct + " is not supported on a cluster of several nodes", hint);
        }
        return onHome();
    }
}
