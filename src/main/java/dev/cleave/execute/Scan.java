package dev.cleave.execute;

import dev.cleave.execute.ship.Shipments;
import dev.cleave.plan.Plan.Task;
import java.util.List;

/** A task that reads, with all that it takes to bind it. */
record Scan(Task task, Shipments shipped, Output output) {
    static List<Scan> of(List<Task> tasks, Shipments shipped, Output output) {
        return tasks.stream().map(task -> new Scan(task, shipped, output)).toList();
    }

    String node() {
        return task.node();
    }
}
