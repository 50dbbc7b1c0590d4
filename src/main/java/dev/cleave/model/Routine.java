package dev.cleave.model;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A function, procedure or aggregate that is not built into PostgreSQL.
 *
 * @param soleArgument the type of its first argument if it needs no other, so that {@code x.f} can call it; otherwise 0
 * @param body its source; empty for compiled code
 * @param defaults the default values of its arguments, as SQL
 * @param searchPath the path that it sets for itself
 * @param supports for an aggregate, its transition and final functions
 */
public record Routine(
        int oid,
        String schema,
        String name,
        Kind kind,
        String language,
        Volatility volatility,
        boolean returnsSet,
        int soleArgument,
        String owner,
        boolean securityDefiner,
        String body,
        @Nullable String defaults,
        @Nullable String searchPath,
        List<Integer> supports) {

    public enum Kind {
        FUNCTION,
        PROCEDURE,
        AGGREGATE,
        WINDOW
    }

    public enum Volatility {
        IMMUTABLE,
        STABLE,
        VOLATILE
    }
}
