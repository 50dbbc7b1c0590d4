package dev.cleave.plan;

import dev.cleave.model.Relation;
import dev.cleave.model.Routine;
import org.jspecify.annotations.Nullable;

/**
 * Where a piece of SQL stands.
 *
 * @param name for messages, such as {@code the trigger "audit"}
 * @param isStored false for the client's own text; true for what the database keeps, which no plan can rewrite
 * @param onAnyNode whether it may look at the system catalogs of whichever node runs it, as a trigger may
 * @param row the table of NEW and OLD, in the body of a row trigger
 */
record Site(
        Context context,
        String name,
        boolean isStored,
        boolean onAnyNode,
        @Nullable Relation row) {
    static Site statement(Context context) {
        return new Site(context, "the statement", false, false, null);
    }

    /** Stored code that this site uses. */
    Site in(String storedCode) {
        return new Site(context, storedCode, true, onAnyNode, null);
    }

    Site withAnyPath() {
        return new Site(context.withAnyPath(), name, isStored, onAnyNode, row);
    }

    Site inBodyOf(Routine routine) {
        String kind = routine.kind() == Routine.Kind.PROCEDURE ? "procedure" : "function";
        return new Site(context.inside(routine), Footprint.the(kind, routine.name()), true, onAnyNode, null);
    }

    Site inBodyOf(Relation.Trigger trigger, Routine routine, Relation table) {
        return new Site(
                context.inside(routine),
                Footprint.the("trigger", trigger.name()),
                true,
                true,
                trigger.perStatement() || TriggerStatement.maySeeAnotherKey(trigger, table, context) ? null : table);
    }
}
