package dev.cleave.torture;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.cleave.error.SqlError;
import dev.cleave.torture.Anomaly.Kind;
import dev.cleave.torture.Operation.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.ToLongFunction;

/** All that happened in a run, on one clock. Any thread may add to it. */
final class History {
    private static final int EXAMPLES = 5;

    private final long origin = System.nanoTime();
    private final Queue<Operation> operations = new ConcurrentLinkedQueue<>();
    private final Queue<Anomaly> anomalies = new ConcurrentLinkedQueue<>();
    private final Map<String, Long> events = new ConcurrentSkipListMap<>();
    private final Map<String, Long> messages = new ConcurrentSkipListMap<>();

    /** Nanoseconds since the clients started. */
    long now() {
        return System.nanoTime() - origin;
    }

    void add(Operation operation) {
        operations.add(operation);
    }

    void count(String event, long times) {
        events.merge(event, times, Long::sum);
    }

    void count(SqlError error) {
        messages.merge(error.state() + " " + error.getMessage().replaceAll("\\d{3,}", "N"), 1L, Long::sum);
    }

    void announce(String event) {
        System.out.printf("%8.3f s  %s%n", now() / 1e9, event);
    }

    void report(Kind kind, String detail) {
        anomalies.add(new Anomaly(kind, detail));
    }

    void report(List<Anomaly> found) {
        anomalies.addAll(found);
    }

    /** Reports each kind of operation that was acknowledged less often than it should have been. */
    void requireOfEachKind(ToLongFunction<String> least) {
        byKind().forEach((kind, all) -> {
            long done = all.stream().filter(Operation::isAcknowledged).count();
            if (done < least.applyAsLong(kind)) {
                report(Kind.STUCK, "'%s' succeeded %d times of %d".formatted(kind, done, all.size()));
            }
        });
    }

    boolean isClean() {
        return anomalies.isEmpty();
    }

    void print() {
        String line = "%-28s %10s %8s %8s %8s %10s%n";
        System.out.printf("%n" + line, "operation", "committed", "delayed", "failed", "unknown", "slowest");
        Map<String, List<Operation>> rows = byKind();
        rows.put("total", List.copyOf(operations));
        for (String kind : rows.keySet().stream()
                .sorted(Comparator.comparing("total"::equals))
                .toList()) {
            List<Operation> all = rows.get(kind);
            long slowest = all.stream()
                    .mapToLong(each -> each.end() - each.start())
                    .max()
                    .orElse(0);
            System.out.printf(
                    line,
                    kind,
                    countOf(all, Outcome.COMMITTED),
                    countOf(all, Outcome.DELAYED),
                    countOf(all, Outcome.FAILED),
                    countOf(all, Outcome.UNKNOWN),
                    "%.1f s".formatted(slowest / 1e9));
        }
        Map<String, Long> errors = operations.stream()
                .filter(each -> each.error() != null)
                .collect(groupingBy(Operation::error, TreeMap::new, counting()));
        System.out.printf("%nerrors: %s%nevents: %s%n%n", errors, events);
        for (Kind kind : Kind.values()) {
            List<Anomaly> found =
                    anomalies.stream().filter(each -> each.kind() == kind).toList();
            System.out.printf("%-9s %d%n", kind, found.size());
            found.stream().limit(EXAMPLES).forEach(each -> System.out.println("    " + each.detail()));
        }
    }

    void save(Path folder) throws IOException {
        Files.write(
                folder.resolve("errors.log"),
                messages.entrySet().stream()
                        .map(each -> "%8d %s".formatted(each.getValue(), each.getKey()))
                        .toList());
        Files.write(
                folder.resolve("operations.log"),
                operations.stream().map(String::valueOf).toList());
        Files.write(
                folder.resolve("anomalies.log"),
                anomalies.stream()
                        .map(each -> each.kind() + " " + each.detail())
                        .toList());
    }

    private Map<String, List<Operation>> byKind() {
        return operations.stream().collect(groupingBy(Operation::kind, TreeMap::new, toList()));
    }

    private static long countOf(List<Operation> operations, Outcome outcome) {
        return operations.stream().filter(each -> each.outcome() == outcome).count();
    }
}
