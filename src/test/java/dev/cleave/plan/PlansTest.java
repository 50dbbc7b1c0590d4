package dev.cleave.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Locality;
import dev.cleave.partition.Interval;
import dev.cleave.partition.Intervals;
import dev.cleave.partition.Position;
import dev.cleave.plan.index.Seek;
import dev.cleave.sql.Query;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Holds plans and refusals to the text in the {@code .plans} files, where each statement is followed by its indented
 * plan. A statement may end in {@code \bind} with values and {@code \set} with a setting. After a deliberate change, copy
 * the files that this test leaves in {@code target/plans} over them.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PlansTest {
    private static final String INDENT = "    ";
    private static final Bindings.Clock CLOCK = new Bindings.Clock("2026-03-01T10:00Z", "2026-03-01T10:05Z");

    private final PaperCluster paper = new PaperCluster();

    @AfterAll
    void stop() {
        paper.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "one-node.plans",
                "reads.plans",
                "groups.plans",
                "exchange.plans",
                "writes.plans",
                "refusals.plans",
                "strays.plans"
            })
    void statementsGetTheirRecordedPlans(String file) throws IOException {
        Cluster cluster = file.startsWith("strays")
                ? paper.withStrays(
                        "tenant", "home", Intervals.of(new Interval(Position.ofToken(1), Position.ofToken(9))))
                : paper.cluster;
        assertRecorded(file, cluster);
    }

    @Test
    void conditionsPruneUnderEveryScheme() throws IOException {
        paper.home.run("SET timezone = 'UTC'");
        assertRecorded("keys.plans", PaperSchemes.of(paper));
    }

    @Test
    void routedCallsGoToTheirKeys() throws IOException {
        paper.home.run(
                "CREATE FUNCTION spent(tenant bigint) RETURNS numeric STABLE RETURN (SELECT sum(amount) FROM sales WHERE account = tenant)");
        assertRecorded("routines.plans", paper.with("spent", new Locality.Routed("tenant", List.of(0))));
    }

    @Test
    void globalIndexesServeTheStatementsThatListTheirValues() throws IOException {
        assertRecorded("lookups.plans", paper.withIndexes("sales", Map.of("note", true, "qty", false)));
    }

    private void assertRecorded(String file, Cluster cluster) throws IOException {
        String recorded = Scripts.text(file);
        StringJoiner actual = new StringJoiner("\n\n", "", "\n");
        for (String block : recorded.strip().split("\n\n", -1)) {
            String heading =
                    block.lines().filter(line -> !line.startsWith(INDENT)).collect(joining("\n"));
            actual.add(heading
                    + outcome(heading, cluster).stream()
                            .map(line -> "\n" + INDENT + line)
                            .collect(joining()));
        }
        Files.writeString(Files.createDirectories(Path.of("target", "plans")).resolve(file), actual.toString());
        assertThat(actual.toString()).isEqualTo(recorded);
    }

    private List<String> outcome(String heading, Cluster cluster) {
        String[] parts = heading.split(" \\\\", -1);
        Statement statement = Statements.parse(parts[0], true).get(0);
        Map<String, String> settings = new HashMap<>();
        Given parameters = Given.NONE;
        for (int i = 1; i < parts.length; i++) {
            String[] words = parts[i].split(" ", -1);
            if (words[0].equals("set")) {
                settings.put(words[1], words[2]);
            } else {
                List<byte[]> values = Arrays.stream(words)
                        .skip(1)
                        .map(word -> word.equals("NULL") ? null : word.getBytes(UTF_8))
                        .toList();
                parameters = new Given(paper.parameterTypes(statement.text()), false, values);
            }
        }
        Routing routing = Planner.route(statement, cluster, PaperCluster.scope(settings));
        List<String> lines = new ArrayList<>();
        try {
            for (Seek seek : routing.seeks()) {
                Seek.Question question = seek.question(parameters);
                if (question != null) {
                    lines.add("%s on %s%s"
                            .formatted(
                                    question.consult().title(),
                                    String.join(", ", question.consult().nodes()),
                                    seek.provesItself() ? "; a row proves itself" : ""));
                }
            }
            show(routing.plan(bind(statement, routing, parameters)), statement.text(), "", lines);
            effects(routing.effects(), parameters, lines);
        } catch (SqlError error) {
            lines.add(error.toString());
        }
        return lines;
    }

    private Bindings bind(Statement statement, Routing routing, Given parameters) {
        boolean described = statement instanceof Statement.Dml dml
                && dml.tree() instanceof Query.Read
                && routing.effects().flags().stream().allMatch(Effect.READS_CLOCK::equals)
                && routing.oneNode(parameters, "any") == null;
        String query = described ? statement.text() : Planner.queryIn(statement);
        return new Bindings(
                parameters,
                query == null ? List.of() : paper.columns(query),
                "any",
                routing.effects().has(Effect.READS_CLOCK) ? CLOCK : null,
                Map.of(paper.cluster.schema().relation("public", "tickets").oid(), 41L),
                42L);
    }

    private void effects(Effects effects, Parameters parameters, List<String> lines) {
        List<String> words = new ArrayList<>();
        effects.flags().stream().sorted().forEach(flag -> words.add(flag.name()));
        effects.settings()
                .forEach(change -> words.add((change.local().apply(parameters) ? "sets local " : "sets ")
                        + change.name().apply(parameters)));
        effects.drawnSequences()
                .forEach(oid -> words.add(
                        "draws " + paper.cluster.schema().relation(oid).name()));
        effects.resetSequences()
                .forEach(oid -> words.add(
                        "resets " + paper.cluster.schema().relation(oid).name()));
        effects.cleaveRoutines().forEach(name -> words.add("calls cleave." + name));
        if (!words.isEmpty()) {
            lines.add("effects: " + String.join(", ", words));
        }
    }

    private void show(Plan plan, String original, String indent, List<String> lines) {
        String deeper = indent + "  ";
        if (plan instanceof Plan.Task task) {
            show(List.of(task), original, indent, lines);
        } else if (plan instanceof Plan.Scatter scatter) {
            show(scatter.tasks(), original, indent, lines);
        } else if (plan instanceof Plan.Interleave interleave) {
            lines.add(indent + "interleave " + interleave.taskOfRow());
            show(interleave.tasks(), original, deeper, lines);
        } else if (plan instanceof Plan.Merge merge) {
            lines.add(indent + "merge by "
                    + merge.keys().stream()
                            .map(key -> key.ordering() + (key.descending() ? " desc" : ""))
                            .toList());
            show(merge.tasks(), original, deeper, lines);
        } else if (plan instanceof Plan.Limit limit) {
            lines.add(indent + "limit " + limit.count() + " offset " + limit.offset());
            show(limit.input(), original, deeper, lines);
        } else if (plan instanceof Plan.Finish finish) {
            lines.add(indent + "gather");
            finish.inputs().forEach(input -> show(input, original, deeper, lines));
            show(finish.last(), original, indent, lines);
        } else if (plan instanceof Plan.Chain chain) {
            lines.add(indent + "in turn");
            show(chain.first(), original, deeper, lines);
        } else if (plan instanceof Plan.Carry carry) {
            show(carry.write(), original, indent, lines);
            if (carry.moves()) {
                lines.add(indent + "carry rows to their owners");
            }
        } else if (plan instanceof Plan.Deal deal) {
            lines.add(indent + "deal by " + deal.keyspace().name());
            show(deal.rows(), original, deeper, lines);
        } else if (plan instanceof Plan.Evaluate evaluate && evaluate.values() instanceof Plan.Ask ask) {
            lines.add(indent + "ask");
            show(evaluate.then().apply(paper.answers(ask)), original, indent, lines);
        } else if (plan instanceof Plan.Evaluate evaluate && evaluate.values() instanceof Plan.Hollow hollow) {
            lines.add(indent + "ask for types");
            show(evaluate.then().apply(rowsOf(hollow.task())), original, indent, lines);
        } else if (plan instanceof Plan.Evaluate evaluate && isEstimate(evaluate.values())) {
            lines.add(indent + "estimate");
            show(evaluate.then().apply(rowsOf(evaluate.values())), original, indent, lines);
        } else if (plan instanceof Plan.Evaluate evaluate) {
            lines.add(indent + "evaluate");
            show(evaluate.values(), original, deeper, lines);
            show(evaluate.then().apply(rowsOf(evaluate.values())), original, indent, lines);
        }
    }

    private static boolean isEstimate(Plan values) {
        return values instanceof Plan.Scatter scatter
                && scatter.tasks().get(0).sql().startsWith("EXPLAIN");
    }

    /** Home stands in for every node, and NULL for every parameter. */
    private List<List<@Nullable String>> rowsOf(Plan values) {
        List<Plan.Task> tasks = values instanceof Plan.Scatter scatter ? scatter.tasks() : List.of((Plan.Task) values);
        return tasks.stream()
                .flatMap(task -> paper.home.rows(task.sql().replaceAll("\\$\\d+", "NULL")).stream())
                .toList();
    }

    private static void show(List<Plan.Task> tasks, String original, String indent, List<String> lines) {
        tasks.stream().map(Plan.Task::sql).distinct().forEach(sql -> {
            String nodes = tasks.stream()
                    .filter(task -> task.sql().equals(sql))
                    .map(Plan.Task::node)
                    .collect(joining(", "));
            String brief = sql.replace("pg_catalog.", "")
                    .replaceAll("\\s+", " ")
                    .replaceAll("'\\d+'::oid", "OID")
                    .strip();
            lines.add(indent + "on " + nodes + (sql.equals(original) ? "" : ": " + brief));
        });
    }
}
