package dev.cleave.execute.explain;

import dev.cleave.plan.Plan;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What is known of the parts of a plan that are decided only as it runs. */
public interface Course {
    /**
     * What follows an evaluation, or null if that is not known.
     *
     * @param inputs those whose rows it may use, in the order of their parameters
     */
    @Nullable
    Plan sequelOf(Plan.Evaluate evaluate, List<Plan> inputs);

    /** Whether an evaluation that has run is a step, or only a part of planning. */
    boolean isStep(Plan.Evaluate evaluate);

    /** None if they are not known. */
    List<Plan.Task> linksOf(Plan.Chain chain);
}
