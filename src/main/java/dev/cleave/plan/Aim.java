package dev.cleave.plan;

import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Layout} is to achieve.
 *
 * @param anchor the scan that stays, with all that follows it; without one, all comes to one node
 * @param rehash if given, the anchor travels too
 * @param chosen if given, just these tables travel
 * @param lastResort whether no gather could take over, so that what nodes might disagree on is computed first at any risk
 * @param stuck the pieces whose results cannot travel
 */
record Aim(
        @Nullable Scan anchor,
        @Nullable Rehash rehash,
        @Nullable Predicate<Reference> chosen,
        boolean lastResort,
        List<Piece> stuck) {

    static final Aim GATHER = new Aim(null, null, null, false, List.of());

    static Aim read(Scan anchor, @Nullable Rehash rehash) {
        return new Aim(anchor, rehash, null, false, List.of());
    }

    static Aim write(Scan anchor) {
        return new Aim(anchor, null, null, true, List.of());
    }

    static Aim ahead(Predicate<Reference> chosen) {
        return new Aim(null, null, chosen, false, List.of());
    }

    /** The same, with the tables of these pieces shipped instead of their results. */
    Aim without(List<Piece> pieces) {
        return new Aim(anchor, rehash, chosen, lastResort, Rows.concat(stuck, pieces));
    }

    boolean isStuck(Piece piece) {
        return stuck.stream().anyMatch(other -> other == piece);
    }
}
