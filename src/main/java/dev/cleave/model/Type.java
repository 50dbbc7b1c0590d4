package dev.cleave.model;

import java.util.List;

/**
 * A data type on home.
 *
 * @param sql its name in a cast that applies no modifier
 * @param base for a domain, the type that it restricts; otherwise 0
 * @param modifier the modifier that a domain puts on its base; otherwise -1
 * @param element for an array, the type of its elements; otherwise 0
 * @param array the type of arrays of it; 0 if there is none
 * @param binary whether it and all within it have a binary format that means the same on every node and in every session
 * @param unproven whether it is a domain with a NOT VALID check, and else like its base: no collation, no routine for it
 * @param ownEquality whether a user's operator {@code =} compares it with a built-in type of its kind, or a domain over one
 * @param ownOrder whether a user's inequality or LIKE operator compares it with a built-in type, or a domain over one
 * @param routines the user's routines that a conversion to it may run: those of casts and of a domain's checks
 * @param unwritten those that any use of it may run: of implicit casts to or from it, and of its operator classes
 * @param parts the user's types among the fields of a composite type or the bounds of a range
 */
public record Type(
        int oid,
        String schema,
        String name,
        String sql,
        Kind kind,
        int base,
        int modifier,
        int element,
        int array,
        boolean binary,
        boolean unproven,
        boolean ownEquality,
        boolean ownOrder,
        List<Integer> routines,
        List<Integer> unwritten,
        List<Integer> parts) {

    public enum Kind {
        BASE,
        ARRAY,
        COMPOSITE,
        DOMAIN,
        ENUM,
        RANGE,
        PSEUDO
    }
}
