package dev.cleave.execute.explain;

import dev.cleave.plan.Plan.Task;
import java.util.List;
import java.util.stream.Stream;

/**
 * One step of a plan in words: tasks on nodes, a reading of an index, or what the router does with the rows of the steps within.
 *
 * @param consulted the nodes on which it reads entries
 */
public record Step(String title, List<Task> tasks, List<Step> within, List<String> consulted) {
    Step(String title, List<Task> tasks, List<Step> within) {
        this(title, tasks, within, List.of());
    }

    static Stream<String> consultedBy(List<Step> steps) {
        return steps.stream().flatMap(step -> Stream.concat(step.consulted.stream(), consultedBy(step.within)));
    }

    /** In the order in which they start. */
    public static List<Task> tasksOf(List<Step> steps) {
        return steps.stream()
                .flatMap(step -> Stream.concat(tasksOf(step.within).stream(), step.tasks.stream()))
                .toList();
    }

    static List<String> nodesOf(List<Task> tasks) {
        return tasks.stream().map(Task::node).distinct().toList();
    }
}
