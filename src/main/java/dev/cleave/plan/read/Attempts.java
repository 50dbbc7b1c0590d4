package dev.cleave.plan.read;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.plan.read.Candidates.Candidate;
import dev.cleave.plan.read.Candidates.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What has become of the {@link Candidates} of one execution, which may have to be listed several times. */
final class Attempts {
    private final Set<Candidate> tried = new HashSet<>();
    /** For candidates without keys, how many rows each has given. */
    private final Map<Candidate, Long> returned = new HashMap<>();

    private Map<Candidate, Long> listed = Map.of();

    int size() {
        return tried.size();
    }

    void begin(List<Row> rows) {
        rows.forEach(row -> tried.add(row.candidate()));
    }

    /** Says whether some row that was listed as this candidate has not come. */
    boolean fallsShort(Candidate candidate, long got) {
        returned.put(candidate, got);
        return got < listed.getOrDefault(candidate, 0L);
    }

    /** The rows of a new list that are yet to be tried, one for each candidate. */
    List<Row> untried(List<Row> all, boolean skipsLocked) {
        Map<Candidate, Long> now = all.stream().collect(groupingBy(Row::candidate, counting()));
        Set<Candidate> seen = new HashSet<>(tried);
        List<Row> fresh = new ArrayList<>();
        for (Row row : all) {
            if (seen.add(row.candidate())) {
                fresh.add(row);
            }
        }
        Set<List<String>> freshKeys = new HashSet<>();
        fresh.forEach(row -> freshKeys.add(keyOf(row.candidate())));
        returned.forEach((candidate, got) -> {
            long count = now.getOrDefault(candidate, 0L);
            boolean mayRepeat = count < got && freshKeys.contains(keyOf(candidate));
            boolean mayMiss = !skipsLocked && count > Math.max(got, listed.getOrDefault(candidate, count));
            if (mayRepeat || mayMiss) {
                throw reordered();
            }
        });
        listed = now;
        return fresh;
    }

    static SqlError reordered() {
        return new SqlError(
                        SqlState.SERIALIZATION_FAILURE,
                        "cleave: a concurrent update has changed the order of the rows that this query locks")
                .withHint("Run the transaction again.");
    }

    private static List<String> keyOf(Candidate candidate) {
        return List.of(candidate.node(), candidate.key());
    }
}
