package dev.cleave.plan.utility;

import dev.cleave.model.Schema;
import dev.cleave.plan.bind.Context;
import org.jspecify.annotations.Nullable;

/** Which nodes have an object's definition, from the widest to the narrowest. */
enum Residence {
    EVERYWHERE,
    /** Materialized views, Cleave's catalog, and what is built on them. */
    HOME,
    /** One client's connection to home. */
    TEMPORARY;

    static Residence ofSchema(@Nullable String schema) {
        if (schema == null) {
            return EVERYWHERE;
        } else if (schema.equals(Schema.TEMPORARY) || schema.startsWith(Schema.TEMPORARY + '_')) {
            return TEMPORARY;
        }
        return schema.equals(Context.CLEAVE) ? HOME : EVERYWHERE;
    }

    Residence narrowest(Residence other) {
        return compareTo(other) >= 0 ? this : other;
    }
}
