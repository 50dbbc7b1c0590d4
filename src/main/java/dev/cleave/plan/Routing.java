package dev.cleave.plan;

import dev.cleave.plan.index.Seek;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the planner knows of a statement before its parameters are bound. Immutable, and shared between clients. */
public interface Routing {
    Effects effects();

    /**
     * The node on which the client's own text gives the whole answer, or null if the statement needs a {@link #plan}.
     * This is the hot path.
     *
     * @param preferred the node to name if any would do
     */
    @Nullable
    String oneNode(Parameters parameters, String preferred);

    /**
     * A plan for any statement, one for a single node included, or a refusal. Home has analysed the statement by now,
     * so it is valid SQL.
     */
    Plan plan(Bindings bindings);

    /** The ways in which a global index can name the statement's nodes, the best first. */
    default List<Seek> seeks() {
        return List.of();
    }

    /** The ways in which it reaches the keyspaces that are spread; see {@link Touches}. */
    default List<Touch> touches() {
        return List.of();
    }

    /** For DDL outside a transaction: what takes it back, if the cluster cannot be brought in line with it. */
    default List<Plan.Task> undoing() {
        return List.of();
    }

    /** For such DDL: the qualified name of the unique index that it makes. */
    default @Nullable String uniqueIndex() {
        return null;
    }
}
