package dev.cleave.plan.keys;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.plan.Bindings;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Context;
import dev.cleave.sql.Splice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The client's parameters, and with them a node's answers to the questions of one execution. */
public record Answers(Parameters given, Map<Question, List<Answer>> answers) implements Parameters.Amended {
    private static final int MAX_QUESTIONS = 200;

    /**
     * Asks a node, and plans with what it says. A statement that changes a setting may change its own values as it runs, so
     * nothing is asked about it.
     */
    public static Plan ask(List<Question> all, Analysis analysis, Bindings bindings, Function<Bindings, Plan> then) {
        List<Question> questions = all.stream().distinct().limit(MAX_QUESTIONS).toList();
        if (questions.isEmpty() || !analysis.footprint.settings.isEmpty()) {
            return then.apply(bindings);
        }
        Splice text = analysis.statement.edit(analysis, bindings);
        String sql = IntStream.range(0, questions.size())
                .mapToObj(i -> questions.get(i).sql(i, text))
                .collect(joining(" UNION ALL "));
        return new Plan.Evaluate(
                new Plan.Ask(sql),
                rows -> then.apply(
                        bindings.with(new Answers(bindings.parameters(), read(rows, questions, analysis.context)))));
    }

    /** One for a value, or one for each element of an array; none if the question is still open. */
    static List<Answer> to(Question question, Parameters parameters) {
        return parameters instanceof Answers known ? known.answers.getOrDefault(question, List.of()) : List.of();
    }

    /** Writes the answers in place of the values that were asked for. */
    public static void substitute(Iterable<Question> questions, Parameters parameters, Splice text) {
        for (Question question : questions) {
            List<Answer> answers = to(question, parameters);
            if (!answers.isEmpty()) {
                String values = answers.stream().map(Answer::sql).collect(joining(", "));
                text.replace(question.value.span(), question.array ? "(ARRAY[" + values + "])" : "(" + values + ")");
            }
        }
    }

    private static Map<Question, List<Answer>> read(
            List<List<@Nullable String>> rows, List<Question> questions, Context context) {
        Map<Question, List<Answer>> answers = new HashMap<>();
        Set<Question> open = new HashSet<>();
        for (List<@Nullable String> row : rows) {
            Question question = questions.get(Integer.parseInt(requireNonNull(row.get(0))));
            Answer answer = Answer.of(row.subList(1, row.size()), question.family, context);
            if (answer == null) {
                open.add(question);
            } else {
                answers.computeIfAbsent(question, first -> new ArrayList<>()).add(answer);
            }
        }
        answers.keySet().removeAll(open);
        return answers;
    }

    @Override
    public @Nullable List<String> nodesOf(Scan scan) {
        return given.nodesOf(scan);
    }
}
