package dev.cleave.plan.random;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlState;
import dev.cleave.testing.TestCluster;
import dev.cleave.testing.Wire;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sends samples to a cluster and to its judge, and keeps count of how they fared. */
final class Trials implements AutoCloseable {
    private static final List<String> STEPS = List.of(
            "Run", "Scatter", "Merge", "Visit", "Split", "Broadcast", "Repartition", "Gather", "Compute", "Carry");
    /** PostgreSQL cannot plan every FULL JOIN, nor the whole row of every join. It depends on what its planner folds away. */
    private static final List<String> NO_ANSWER = List.of(SqlState.FEATURE_NOT_SUPPORTED, "XX000");

    private static final int EXPLAIN_EVERY = 5;
    /** Of each kind of fault. */
    private static final int MOST_SHRUNK = Integer.getInteger("shrunk", 3);

    /** For each kind of step, in how many of the explained plans it occurs. */
    final Map<String, Integer> steps = new TreeMap<>();

    /** Each with its seed and its smallest statement. */
    final List<String> faults = new ArrayList<>();

    private final Map<String, Integer> counts = new TreeMap<>();
    private final Map<String, Integer> faultsByKind = new TreeMap<>();
    private final Wire cleave;
    private final Wire judge;

    Trials(TestCluster cluster) {
        cleave = cluster.connect().showingMessages();
        judge = Wire.connect(cluster.judge().url()).showingMessages();
        cleave.rows("SET statement_timeout = '30s'");
    }

    /** @param kind null if the answers are equal */
    private record Verdict(@Nullable String kind, List<String> got, List<String> expected) {}

    void run(long seed) {
        Sample sample = Sample.of(new Dice(seed, Set.of()));
        Verdict verdict = compare(sample);
        count(counts, sample.write() ? "writes" : "reads");
        String expectedError = errorIn(verdict.expected());
        if (verdict.expected().stream().anyMatch(line -> line.matches("[A-Z]+( 0)+"))) {
            count(counts, "that find no row");
        } else if (expectedError != null) {
            count(counts, "that fail on PostgreSQL with " + stateOf(expectedError));
        }
        if (verdict.kind() != null && count(faultsByKind, verdict.kind()) <= MOST_SHRUNK) {
            faults.add(report(seed, sample, verdict.kind()));
            System.out.println(faults.get(faults.size() - 1));
        } else if (verdict.kind() == null
                && seed % EXPLAIN_EVERY == 0
                && !sample.sql().startsWith("COPY")) {
            explain(sample);
        }
    }

    @Override
    public String toString() {
        int refusals = total("refusal");
        return "%d statements, %d refusals, %d differences%n%s%sSteps in one plan of %d: %s"
                .formatted(
                        counts.getOrDefault("reads", 0) + counts.getOrDefault("writes", 0),
                        refusals,
                        total("") - refusals,
                        table(counts),
                        table(faultsByKind),
                        EXPLAIN_EVERY,
                        steps);
    }

    @Override
    public void close() {
        cleave.close();
        judge.close();
    }

    private Verdict compare(Sample sample) {
        sample.send(judge);
        sample.send(cleave);
        List<String> expected = sample.receive(judge);
        List<String> got = sample.receive(cleave);
        return new Verdict(kindOf(got, expected), got, expected);
    }

    private static @Nullable String kindOf(List<String> got, List<String> expected) {
        String error = errorIn(got);
        String expectedError = errorIn(expected);
        if (expectedError != null && NO_ANSWER.contains(stateOf(expectedError))) {
            return null;
        } else if (expectedError != null && !stateOf(expectedError).equals("23505")) {
            return "the generator's mistake: " + general(expectedError);
        } else if (error != null && (expectedError == null || !stateOf(error).equals(stateOf(expectedError)))) {
            return (error.contains("cleave:") ? "refusal: " : "") + general(error);
        }
        return (error != null || got.equals(expected)) ? null : "another answer";
    }

    private void explain(Sample sample) {
        Sample explained = sample.explained();
        explained.send(cleave);
        List<String> lines = explained.receive(cleave).stream()
                .takeWhile(line -> !line.contains("(cost="))
                .toList();
        String error = errorIn(lines);
        if (error != null) {
            count(faultsByKind, "EXPLAIN: " + general(error));
            faults.add(explained + "\n  " + error);
        }
        STEPS.stream()
                .filter(step -> lines.stream().anyMatch(line -> line.matches("(?s)row +" + step + "\\b.*")))
                .forEach(step -> count(steps, step));
    }

    private String report(long seed, Sample whole, String kind) {
        Sample smallest = shrink(seed, kind);
        Verdict verdict = compare(smallest);
        return "Seed %d: %s%n  %s%n  shrinks to%n  %s%n  only Cleave: %s%n  only PostgreSQL: %s"
                .formatted(
                        seed,
                        kind,
                        whole,
                        smallest,
                        without(verdict.got(), verdict.expected()),
                        without(verdict.expected(), verdict.got()));
    }

    /** Mutes every roll without which the fault remains. */
    private Sample shrink(long seed, String kind) {
        Set<Long> muted = new HashSet<>();
        Set<Long> tried = new HashSet<>();
        Dice dice = new Dice(seed, muted);
        Sample smallest = Sample.of(dice);
        for (Long roll = untried(dice, tried); roll != null; roll = untried(dice, tried)) {
            muted.add(roll);
            Dice quieter = new Dice(seed, muted);
            Sample sample = Sample.of(quieter);
            if (sample.equals(smallest)
                    || (sample.sql().length() <= smallest.sql().length() + 4
                            && kind.equals(compare(sample).kind()))) {
                dice = quieter;
                smallest = sample;
            } else {
                muted.remove(roll);
            }
        }
        return smallest;
    }

    private static @Nullable Long untried(Dice dice, Set<Long> tried) {
        return dice.loud().stream().filter(tried::add).findFirst().orElse(null);
    }

    private static List<String> without(List<String> lines, List<String> others) {
        List<String> rest = new ArrayList<>(lines);
        others.forEach(rest::remove);
        return rest.stream().limit(errorIn(rest) == null ? 6 : 1).toList();
    }

    private static @Nullable String errorIn(List<String> lines) {
        return lines.stream()
                .filter(line -> line.startsWith("error "))
                .findFirst()
                .orElse(null);
    }

    private static String stateOf(String error) {
        return error.substring("error ".length(), "error 00000".length());
    }

    private static String general(String error) {
        return error.replaceAll("\"[^\"]*\"", "\"\"").replaceAll("\\b[sw]\\d+\\.\\w|\\$\\d+", "_");
    }

    private int total(String prefix) {
        return faultsByKind.entrySet().stream()
                .filter(kind -> kind.getKey().startsWith(prefix))
                .mapToInt(Map.Entry::getValue)
                .sum();
    }

    private static int count(Map<String, Integer> counts, String what) {
        return requireNonNull(counts.merge(what, 1, Integer::sum));
    }

    private static String table(Map<String, Integer> counts) {
        return counts.entrySet().stream()
                .map(entry -> "%7d %s%n".formatted(entry.getValue(), entry.getKey()))
                .collect(Collectors.joining());
    }
}
