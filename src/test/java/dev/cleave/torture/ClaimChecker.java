package dev.cleave.torture;

import dev.cleave.error.SqlState;
import dev.cleave.torture.Anomaly.Kind;
import dev.cleave.torture.Write.Mark;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Each key has at most one owner, and a claim is refused only if one of its keys had an owner by then. */
final class ClaimChecker {
    private ClaimChecker() {}

    static List<Anomaly> check(Collection<Write> claims, List<Mark> marks) {
        List<Anomaly> anomalies = new ArrayList<>(WriteChecker.check(claims, marks));
        Map<Long, Long> starts = new HashMap<>();
        claims.forEach(claim -> starts.put(claim.id(), claim.operation().start()));
        Map<String, Long> earliestOwned = new HashMap<>();
        for (Mark mark : marks) {
            if (earliestOwned.put(mark.key(), starts.getOrDefault(mark.write(), 0L)) != null) {
                anomalies.add(new Anomaly(Kind.DOUBLED, mark.key() + " has a second owner, write " + mark.write()));
            }
        }
        for (Write claim : claims) {
            long end = claim.operation().end();
            if (SqlState.UNIQUE_VIOLATION.equals(claim.operation().error())
                    && claim.keys().stream().allMatch(key -> earliestOwned.getOrDefault(key, Long.MAX_VALUE) > end)) {
                anomalies.add(new Anomaly(Kind.PHANTOM, claim + " was refused, although its keys were free"));
            }
        }
        return anomalies;
    }
}
