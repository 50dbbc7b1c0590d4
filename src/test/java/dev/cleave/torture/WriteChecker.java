package dev.cleave.torture;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.cleave.torture.Anomaly.Kind;
import dev.cleave.torture.Operation.Outcome;
import dev.cleave.torture.Write.Mark;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An acknowledged write has left each of its marks once, a failed one none, and an unknown one either. */
final class WriteChecker {
    private WriteChecker() {}

    static List<Anomaly> check(Collection<Write> writes, List<Mark> marks) {
        Map<Long, List<String>> keysOf =
                marks.stream().collect(groupingBy(Mark::write, HashMap::new, mapping(Mark::key, toList())));
        List<Anomaly> anomalies = new ArrayList<>();
        for (Write write : writes) {
            List<String> found = Objects.requireNonNullElse(keysOf.remove(write.id()), List.of());
            Kind kind = faultOf(write, found);
            if (kind != null) {
                anomalies.add(new Anomaly(kind, write + " is found at " + found));
            }
        }
        keysOf.forEach((id, keys) ->
                anomalies.add(new Anomaly(Kind.PHANTOM, "nobody made write %d, found at %s".formatted(id, keys))));
        return anomalies;
    }

    private static @Nullable Kind faultOf(Write write, List<String> found) {
        if (found.isEmpty() && !write.operation().isAcknowledged()) {
            return null;
        } else if (write.operation().outcome() == Outcome.FAILED
                || !write.keys().containsAll(found)) {
            return Kind.PHANTOM;
        } else if (Set.copyOf(found).size() < found.size()) {
            return Kind.DOUBLED;
        } else if (!found.containsAll(write.keys())) {
            return write.operation().isAcknowledged() ? Kind.LOST : Kind.TORN;
        }
        return null;
    }
}
