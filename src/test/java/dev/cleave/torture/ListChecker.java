package dev.cleave.torture;

import dev.cleave.torture.Anomaly.Kind;
import dev.cleave.torture.Operation.Outcome;
import dev.cleave.torture.Write.Mark;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Checks reads of lists that only grow. Each item is the id of the write that appended it, so a list's last state gives
 * the order of its writes, and every read must have seen a beginning of that.
 */
final class ListChecker {
    /** What one statement saw, with an empty list for each key that it asked for in vain. */
    record Read(Map<String, List<Long>> lists, Operation operation) {}

    /** From the end of the witness on, a list is known to be at least so long. */
    private record Floor(int length, Operation witness) {}

    private final Map<String, List<Long>> last;
    private final Map<Long, Write> writes = new HashMap<>();
    private final Map<String, List<Floor>> floors = new HashMap<>();
    private final List<Anomaly> anomalies = new ArrayList<>();

    private ListChecker(Map<String, List<Long>> last) {
        this.last = last;
    }

    static List<Anomaly> check(Collection<Write> writes, Collection<Read> reads, Map<String, List<Long>> last) {
        List<Mark> marks = new ArrayList<>();
        last.forEach((key, items) -> items.forEach(item -> marks.add(new Mark(key, item))));
        ListChecker checker = new ListChecker(last);
        checker.anomalies.addAll(WriteChecker.check(writes, marks));
        writes.forEach(checker::learn);
        reads.forEach(checker::learn);
        for (Read read : reads) {
            read.lists().forEach((key, seen) -> checker.checkList(key, seen, read.operation()));
            checker.checkWhole(read);
        }
        return checker.anomalies;
    }

    private void learn(Write write) {
        writes.put(write.id(), write);
        if (write.operation().outcome() == Outcome.COMMITTED) {
            write.keys().forEach(key -> raise(key, lastOf(key).indexOf(write.id()) + 1, write.operation()));
        }
    }

    private void learn(Read read) {
        read.lists().forEach((key, seen) -> {
            if (isBeginning(key, seen)) {
                raise(key, seen.size(), read.operation());
            }
        });
    }

    private void raise(String key, int length, Operation witness) {
        floors.computeIfAbsent(key, unused -> new ArrayList<>()).add(new Floor(length, witness));
    }

    private void checkList(String key, List<Long> seen, Operation read) {
        if (!isBeginning(key, seen)) {
            report(Kind.LOST, "%s saw list %s as %s, which ends as %s".formatted(read, key, seen, lastOf(key)));
            return;
        }
        floors.get(key).stream()
                .filter(floor -> floor.witness().end() < read.start() && floor.length() > seen.size())
                .findFirst()
                .ifPresent(floor -> report(
                        Kind.STALE,
                        "%s saw %d items of list %s, which had %d since %s"
                                .formatted(read, seen.size(), key, floor.length(), floor.witness())));
    }

    private void checkWhole(Read read) {
        Set<Long> seen = new TreeSet<>();
        read.lists().values().forEach(seen::addAll);
        seen.stream()
                .map(writes::get)
                .filter(write -> write != null && write.keys().stream().anyMatch(key -> misses(read, key, write)))
                .findFirst()
                .ifPresent(write -> report(Kind.TORN, "%s saw only part of %s".formatted(read.operation(), write)));
    }

    private static boolean misses(Read read, String key, Write write) {
        return read.lists().containsKey(key) && !read.lists().get(key).contains(write.id());
    }

    private boolean isBeginning(String key, List<Long> seen) {
        return seen.size() <= lastOf(key).size() && seen.equals(lastOf(key).subList(0, seen.size()));
    }

    private List<Long> lastOf(String key) {
        return last.getOrDefault(key, List.of());
    }

    private void report(Kind kind, String detail) {
        anomalies.add(new Anomaly(kind, detail));
    }
}
