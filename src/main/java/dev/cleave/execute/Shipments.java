package dev.cleave.execute;

import dev.cleave.plan.Plan.Task;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rows that a task may use, as the parameters that follow the client's. */
record Shipments(List<Shipment> all) {
    static final Shipments NONE = new Shipments(List.of());

    private static final Pattern PARAMETER = Pattern.compile("\\$(\\d{1,5})");

    Shipments and(Shipment next) {
        return new Shipments(Stream.concat(all.stream(), Stream.of(next)).toList());
    }

    int[] typesAfter(int[] first) {
        return IntStream.concat(Arrays.stream(first), all.stream().flatMapToInt(each -> Arrays.stream(each.types())))
                .toArray();
    }

    /** NULL stands in for the arrays that the task's text does not use. */
    List<byte @Nullable []> arraysFor(Task task, int parametersBefore) {
        List<byte @Nullable []> arrays = new ArrayList<>();
        Set<Integer> used = all.isEmpty()
                ? Set.of()
                : PARAMETER
                        .matcher(task.sql())
                        .results()
                        .map(found -> Integer.valueOf(found.group(1)))
                        .collect(Collectors.toSet());
        for (Shipment shipment : all) {
            for (int column = 0; column < shipment.types().length; column++) {
                arrays.add(
                        used.contains(parametersBefore + arrays.size() + 1)
                                ? shipment.array(task.node(), column)
                                : null);
            }
        }
        return arrays;
    }
}
