package dev.cleave.plan;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The inputs of a {@link Plan.Finish} as they are collected, and the numbers of their parameters. Equal inputs share
 * those, since GROUP BY and DISTINCT match subqueries by their text.
 */
public final class Inputs {
    /** Planned only once they are sure to be used. */
    private final List<Supplier<Plan>> plans = new ArrayList<>();

    private final Map<Object, Integer> firstParameters = new HashMap<>();
    private Bindings bindings;

    public Inputs(Bindings bindings) {
        this.bindings = bindings;
    }

    /** With a parameter for each array so far. */
    public Bindings bindings() {
        return bindings;
    }

    /**
     * Gives the number of the input's first parameter.
     *
     * @param identity is equal for inputs that give the same rows; null if running this one twice may give others
     */
    public int add(@Nullable Object identity, Supplier<Plan> plan, int columns) {
        int first = bindings.parameters().count() + 1;
        Integer earlier = identity == null ? null : firstParameters.putIfAbsent(identity, first);
        if (earlier != null) {
            return earlier;
        }
        plans.add(plan);
        bindings = bindings.withArrays(columns);
        return first;
    }

    public Plan before(Plan last) {
        return plans.isEmpty()
                ? last
                : new Plan.Finish(plans.stream().map(Supplier::get).toList(), last);
    }
}
