package dev.cleave.plan;

import dev.cleave.model.Cluster;
import dev.cleave.model.Column;
import dev.cleave.model.Relation;
import dev.cleave.model.Relation.Event;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Site;
import dev.cleave.plan.index.Seeking;
import dev.cleave.plan.reach.DoBlocks;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.plan.reach.MessageCall;
import dev.cleave.plan.reach.Reach;
import dev.cleave.plan.utility.CreateAs;
import dev.cleave.plan.utility.Declarations;
import dev.cleave.plan.utility.MaterializedViews;
import dev.cleave.plan.utility.UtilityPlanner;
import dev.cleave.sql.Name;
import dev.cleave.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decides where statements run. It does no I/O and keeps no state. */
public final class Planner {
    private Planner() {}

    /**
     * What loading rows into a table entails.
     *
     * @param table null if this epoch has no relation of the name
     * @param homeNeed what a default, a trigger or the like uses that only home has; null if any node can take rows
     * @param indivisible what must happen once for the whole load, such as a statement trigger; null if nothing must
     * @param homeDefaults the omitted columns whose defaults only home can compute, which {@code homeNeed} leaves out
     */
    public record Loading(
            @Nullable Relation table,
            Effects effects,
            @Nullable String homeNeed,
            @Nullable String indivisible,
            List<Column> homeDefaults) {}

    /** Never throws a refusal: {@link Routing#plan} does, once home has found the statement valid. Hot. */
    public static Routing route(Statement statement, Cluster cluster, Scope scope) {
        Context context = new Context(cluster, scope);
        Routing counting = CounterReads.of(statement, context, rewritten -> route(rewritten, cluster, scope));
        if (counting != null) {
            return counting;
        } else if (statement instanceof Statement.Dml given) {
            Statement.Dml dml = ListedSetting.named(given, context);
            Routing message = MessageCall.of(dml, context);
            if (message != null) {
                return message;
            }
            Analysis analysis = Analysis.of(dml.text(), dml.tree(), context);
            return Seeking.of(Strategies.of(analysis, dml.tree()), analysis, dml.tree());
        } else if (statement instanceof Statement.Declare declare) {
            return Declarations.route(declare, context);
        } else if (statement instanceof Statement.CreateAs create) {
            return create.materializedView()
                    ? MaterializedViews.create(create, context)
                    : new CreateAs(create, context);
        } else if (statement instanceof Statement.Call call) {
            return Wrappers.call(call, context);
        } else if (statement instanceof Statement.Do block) {
            return DoBlocks.route(block, context);
        } else if (statement instanceof Statement.Utility utility) {
            return UtilityPlanner.route(utility, cluster, scope);
        }
        return Wrappers.unknown(statement, context);
    }

    /** The query of a cursor or a new table, whose columns the statement's {@link Bindings} must have; otherwise null. */
    public static @Nullable String queryIn(Statement statement) {
        if (statement instanceof Statement.Declare declare) {
            return declare.query().span().of(declare.text());
        }
        return statement instanceof Statement.CreateAs create ? CreateAs.queryOf(create) : null;
    }

    /**
     * Throws a refusal if a trigger, policy, default or check may need rows that its node lacks.
     *
     * @param columns those that the rows have; empty for all
     */
    public static Loading effectsOfLoading(Name table, List<String> columns, Cluster cluster, Scope scope) {
        Site site = Site.statement(new Context(cluster, scope));
        Relation relation = site.context().relation(table.parts());
        if (relation == null) {
            return new Loading(null, Effects.of(Effect.WRITES, Effect.NAMES_UNKNOWN_OBJECT), null, null, List.of());
        }
        Reach reach = new Reach();
        Footprint footprint = reach.footprint;
        reach.open(relation, site);
        reach.writes.change(relation, Event.INSERT, List.of(), site);
        String homeNeed = footprint.needsHome() ? footprint.homeNeeds.get(0) : null;
        List<Column> homeDefaults = new ArrayList<>();
        for (Column column : relation.columns()) {
            int needs = footprint.homeNeeds.size();
            if (!columns.isEmpty() && !columns.contains(column.name())) {
                reach.writes.fill(relation, column, site);
            }
            if (footprint.homeNeeds.size() > needs) {
                homeDefaults.add(column);
            }
        }
        footprint.throwObstacle();
        String indivisible = footprint.indivisibles.isEmpty() ? null : footprint.indivisibles.get(0);
        return new Loading(relation, footprint.effects(), homeNeed, indivisible, homeDefaults);
    }
}
