package dev.cleave.execute.explain;

import dev.cleave.model.Cluster;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import java.util.ArrayList;
import java.util.List;

/** Names the steps of a plan, in the order in which they run. A new kind of step needs one branch here. */
public final class Outline {
    private final Course course;
    private boolean open;

    /** The inputs whose rows the current step may use. */
    private List<Plan> inputs = List.of();

    public Outline(Course course) {
        this.course = course;
    }

    /** Whether some steps are not known, and could use any node. */
    public boolean isOpen() {
        return open;
    }

    /** The steps of a plan that may use the rows of those inputs. */
    public List<Step> steps(Plan plan, List<Plan> around) {
        List<Plan> outer = inputs;
        inputs = around;
        List<Step> steps = steps(plan);
        inputs = outer;
        return steps;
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
            return chain(chain);
        } else if (plan instanceof Plan.Finish finish) {
            return finish(finish);
        } else if (plan instanceof Plan.Deal deal) {
            String name = deal.keyspace().name();
            return around(
                    "Repartition by " + (name.isEmpty() ? "a hash of the join column" : "keyspace " + name),
                    deal.rows());
        } else if (plan instanceof Plan.Carry carry) {
            return carry.moves()
                    ? around("Carry rows whose new keys lie on other nodes", carry.write())
                    : steps(carry.write());
        } else if (plan instanceof Plan.Consult consult) {
            return List.of(new Step(consult.title(), List.of(), List.of(), consult.nodes()));
        } else if (plan instanceof Plan.Retry retry) {
            return evaluate(retry.attempt());
        } else if (plan instanceof Plan.Ask ask) {
            return onNodes("Ask", List.of(new Task(Cluster.HOME, ask.sql())));
        }
        return evaluate((Plan.Evaluate) plan);
    }

    private List<Step> chain(Plan.Chain chain) {
        List<Task> links = course.linksOf(chain);
        open |= links.isEmpty();
        return links.isEmpty()
                ? List.of(
                        new Step("Lock rows", List.of(chain.first()), List.of()),
                        new Step("Go on node by node until the limit is reached", List.of(), List.of()))
                : onNodes("Lock rows node by node", links);
    }

    private List<Step> finish(Plan.Finish finish) {
        List<Plan> usable = new ArrayList<>(inputs);
        List<List<Step>> fetched = new ArrayList<>();
        for (Plan input : finish.inputs()) {
            fetched.add(steps(input, List.copyOf(usable)));
            usable.add(input);
        }
        List<Step> last = finish.last() instanceof Task task && !fetched.isEmpty()
                ? onNodes("Finish", List.of(task))
                : steps(finish.last(), usable);
        String title = Step.nodesOf(Step.tasksOf(last)).size() > 1 ? "Broadcast" : "Gather";
        List<Step> steps = new ArrayList<>();
        for (int i = 0; i < fetched.size(); i++) {
            boolean dealt = finish.inputs().get(i) instanceof Plan.Deal;
            steps.addAll(dealt ? fetched.get(i) : List.of(new Step(title, List.of(), fetched.get(i))));
        }
        steps.addAll(last);
        return steps;
    }

    private List<Step> evaluate(Plan.Evaluate evaluate) {
        Plan next = course.sequelOf(evaluate, inputs);
        List<Step> steps = new ArrayList<>();
        if (evaluate.values() instanceof Plan.Consult) {
            steps.addAll(steps(evaluate.values()));
        } else if (next == null || course.isStep(evaluate)) {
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
