package dev.cleave.plan;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Rows;
import dev.cleave.plan.keys.Answers;
import dev.cleave.plan.keys.Locator;
import dev.cleave.plan.keys.Question;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.reach.RoutedCall;
import dev.cleave.plan.reach.RoutedCalls;
import dev.cleave.sql.Write;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The routing of an analysed statement: one node if that is enough, or else whatever its strategies find. */
public final class Routed implements Routing {
    private final Analysis analysis;
    private final Function<Bindings, Plan> acrossNodes;
    private final Effects effects;
    private final Locator[] scans;
    private final boolean refused;
    private final @Nullable String required;

    public Routed(Analysis analysis, Function<Bindings, Plan> acrossNodes) {
        this.analysis = analysis;
        this.acrossNodes = acrossNodes;
        this.effects = analysis.footprint.effects();
        this.refused = analysis.footprint.obstacle() != null;
        this.required = analysis.footprint.needsHome() ? Cluster.HOME : null;
        this.scans = Stream.concat(
                        Rows.concat(analysis.scans, analysis.arrivals).stream(),
                        analysis.calls.stream().map(RoutedCall::scan))
                .map(Scan::locator)
                .toArray(Locator[]::new);
    }

    @Override
    public Effects effects() {
        return effects;
    }

    @Override
    public @Nullable String oneNode(Parameters parameters, String preferred) {
        return refused || mayReachDropped(parameters) ? null : ownerOfAll(parameters, preferred);
    }

    @Override
    public Plan plan(Bindings bindings) {
        analysis.footprint.throwObstacle();
        Parameters parameters = bindings.parameters();
        List<Question> questions = oneNode(parameters, bindings.preferred()) != null
                ? List.of()
                : Arrays.stream(scans)
                        .flatMap(scan -> scan.pin.questions(parameters))
                        .toList();
        return Answers.ask(questions, analysis, bindings, this::planWithAnswers);
    }

    @Override
    public List<Touch> touches() {
        return Touches.in(analysis);
    }

    private Plan planWithAnswers(Bindings bindings) {
        bindings.parameters().findings().answered(bindings.parameters());
        if (analysis.scans.stream().anyMatch(scan -> scan.followsLooseParameter(bindings.parameters()))) {
            throw SqlError.refusal(
                    "cannot match the keys of two tables through a parameter of another type than theirs",
                    "Compare the two columns with each other, or give the parameter their type.");
        }
        String node = ownerOfAll(bindings.parameters(), bindings.preferred());
        boolean nearDropped = mayReachDropped(bindings.parameters());
        if (node == null || (nearDropped && mayInsertIntoDropped(bindings.parameters()))) {
            return RoutedCalls.plan(analysis, bindings, acrossNodes);
        }
        String sql = analysis.edit(bindings).apply();
        if (!nearDropped) {
            return new Plan.Task(node, sql);
        }
        Rights rights = new Rights(analysis.context);
        Plan task = StrayFilter.tasks(analysis, List.of(node), sql, rights).get(0);
        return rights.guard(RoutedCalls.confine(task, analysis, bindings.parameters()));
    }

    /** Such rows must be looked at one by one; see {@link Destination}. */
    private boolean mayInsertIntoDropped(Parameters parameters) {
        return analysis.references.stream()
                .filter(table -> table.writtenBy instanceof Write.Insert)
                .flatMap(table -> table.scans.stream())
                .anyMatch(scan -> scan.locator().mayReachDropped(parameters));
    }

    private boolean mayReachDropped(Parameters parameters) {
        for (Locator scan : scans) {
            if (scan.mayReachDropped(parameters)) {
                return true;
            }
        }
        return false;
    }

    /** The node that has all that the statement needs, dropped rows or not; null if none has. Hot. */
    private @Nullable String ownerOfAll(Parameters parameters, String preferred) {
        String node = required;
        for (Locator scan : scans) {
            String owner = scan.soleOwner(parameters);
            if (owner == null) {
                for (String needed : scan.owners(parameters)) {
                    if (owner != null) {
                        return null;
                    }
                    owner = needed;
                }
            }
            if (node == null) {
                node = owner;
            } else if (owner != null && !node.equals(owner)) {
                return null;
            }
        }
        if (node != null) {
            return node;
        }
        // A message or an add is recorded on the node that its transaction already uses.
        boolean records = effects.has(Effect.SENDS) || effects.has(Effect.COUNTS);
        return analysis.footprint.prefersHome && !records ? Cluster.HOME : preferred;
    }
}
