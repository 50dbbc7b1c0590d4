package dev.cleave.plan.bind;

import dev.cleave.model.Locality;
import dev.cleave.model.Relation;
import dev.cleave.model.Routine;
import dev.cleave.plan.reach.BesideRow;
import dev.cleave.plan.reach.Footprint;
import org.jspecify.annotations.Nullable;

/**
 * Where a piece of SQL stands.
 *
 * @param name for messages, such as {@code the trigger "audit"}
 * @param isStored false for the client's own text; true for what the database keeps, which no plan can rewrite
 * @param onAnyNode whether it may look at the system catalogs of whichever node runs it, as a trigger may
 * @param row the table of NEW and OLD, in the body of a row trigger
 * @param promise that of the innermost routine around it that has one
 */
public record Site(
        Context context,
        String name,
        boolean isStored,
        boolean onAnyNode,
        @Nullable Relation row,
        @Nullable Locality promise) {
    public static Site statement(Context context) {
        return new Site(context, "the statement", false, false, null, null);
    }

    /** Stored code that this site uses. */
    public Site in(String storedCode) {
        return new Site(context, storedCode, true, onAnyNode, null, promise);
    }

    /** A routine's promise does not cover the policies of the tables that it uses. */
    public Site inPolicyOf(Relation table) {
        return new Site(context, "a policy of " + Footprint.the("table", table.name()), true, onAnyNode, null, null);
    }

    /** Whether an administrator has promised that the code here finds its rows of the keyspace on its own node. */
    public boolean hasRowsOf(String keyspace) {
        return promise instanceof Locality.Routed routed ? routed.keyspace().equals(keyspace) : promise != null;
    }

    public Site withAnyPath() {
        return new Site(context.withAnyPath(), name, isStored, onAnyNode, row, promise);
    }

    public Site inBodyOf(Routine routine) {
        Locality own = context.schema().localityOf(routine);
        return new Site(
                context.inside(routine), Footprint.the(routine), true, onAnyNode, null, own == null ? promise : own);
    }

    public Site inBodyOf(Relation.Trigger trigger, Routine routine, Relation table) {
        return new Site(
                context.inside(routine),
                Footprint.the("trigger", trigger.name()),
                true,
                true,
                trigger.perStatement() || BesideRow.maySeeAnotherKey(trigger, table, context) ? null : table,
                context.schema().localityOf(routine));
    }
}
