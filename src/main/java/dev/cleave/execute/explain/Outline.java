package dev.cleave.execute.explain;

import dev.cleave.model.Cluster;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Names the steps of a plan, in the order in which they run. A new kind of step needs one branch here. */
public final class Outline {
    private final Function<Plan.Evaluate, @Nullable Plan> sequel;
    private final Predicate<Plan.Evaluate> shown;
    private boolean open;

    /**
     * An outline that goes as far as the evaluations are known.
     *
     * @param sequel gives what follows an evaluation, or null if that has not run
     * @param shown whether one that has run is a step, or only a part of planning
     */
    public Outline(Function<Plan.Evaluate, @Nullable Plan> sequel, Predicate<Plan.Evaluate> shown) {
        this.sequel = sequel;
        this.shown = shown;
    }

    /** Whether some steps are not known, and could use any node. */
    public boolean isOpen() {
        return open;
    }

    public List<Step> steps(Plan plan) {
        if (plan instanceof Task task) {
            return onNodes("Run", List.of(task));
        } else if (plan instanceof Plan.Hollow hollow) {
            return steps(hollow.task());
        } else if (plan instanceof Plan.Scatter scatter) {
            return onNodes(scatter.tasks().size() == 1 ? "Run" : "Scatter", scatter.tasks());
        } else if (plan instanceof Plan.Interleave interleave) {
            return onNodes("Split the rows", interleave.tasks());
        } else if (plan instanceof Plan.Merge merge) {
            return onNodes(merge.visits() == null ? "Merge sorted rows" : "Visit in key order", merge.tasks());
        } else if (plan instanceof Plan.Limit limit) {
            String count = limit.count() == Long.MAX_VALUE ? "all" : Long.toString(limit.count());
            return around("Limit " + count + (limit.offset() == 0 ? "" : " offset " + limit.offset()), limit.input());
        } else if (plan instanceof Plan.Chain chain) {
            open = true;
            return List.of(
                    new Step("Lock rows", List.of(chain.first()), List.of()),
                    new Step("Go on node by node until the limit is reached", List.of(), List.of()));
        } else if (plan instanceof Plan.Finish finish) {
            return finish(finish);
        } else if (plan instanceof Plan.Deal deal) {
            return around("Repartition by keyspace " + deal.keyspace().name(), deal.rows());
        } else if (plan instanceof Plan.Carry carry) {
            return carry.moves()
                    ? around("Carry rows whose new keys lie on other nodes", carry.write())
                    : steps(carry.write());
        } else if (plan instanceof Plan.Ask ask) {
            return onNodes("Ask", List.of(new Task(Cluster.HOME, ask.sql())));
        }
        return evaluate((Plan.Evaluate) plan);
    }

    private List<Step> finish(Plan.Finish finish) {
        List<List<Step>> inputs = finish.inputs().stream().map(this::steps).toList();
        List<Step> last = finish.last() instanceof Task task && !inputs.isEmpty()
                ? onNodes("Finish", List.of(task))
                : steps(finish.last());
        String title = Step.nodesOf(Step.tasksOf(last)).size() > 1 ? "Broadcast" : "Gather";
        List<Step> steps = new ArrayList<>();
        for (int i = 0; i < inputs.size(); i++) {
            boolean dealt = finish.inputs().get(i) instanceof Plan.Deal;
            steps.addAll(dealt ? inputs.get(i) : List.of(new Step(title, List.of(), inputs.get(i))));
        }
        steps.addAll(last);
        return steps;
    }

    private List<Step> evaluate(Plan.Evaluate evaluate) {
        Plan next = sequel.apply(evaluate);
        List<Step> steps = new ArrayList<>();
        if (next == null || shown.test(evaluate)) {
            steps.addAll(around("Compute first", evaluate.values()));
        }
        open |= next == null;
        steps.addAll(next == null ? onNodes("Go on wherever those rows lead", List.of()) : steps(next));
        return steps;
    }

    private List<Step> around(String title, Plan input) {
        return List.of(new Step(title, List.of(), steps(input)));
    }

    private static List<Step> onNodes(String title, List<Task> tasks) {
        return List.of(new Step(title, tasks, List.of()));
    }
}
