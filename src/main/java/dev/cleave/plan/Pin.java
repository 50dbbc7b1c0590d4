package dev.cleave.plan;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Some key values, known as the nodes that own them. */
@FunctionalInterface
interface Pin {
    /** Null if the values cannot be read for certain. Hot. */
    @Nullable
    Set<String> nodes(Parameters parameters);

    /** The values of any of the pins. */
    static Pin union(List<Pin> pins) {
        if (pins.size() == 1) {
            return pins.get(0);
        }
        return parameters -> {
            Set<String> all = new HashSet<>();
            for (Pin pin : pins) {
                Set<String> nodes = pin.nodes(parameters);
                if (nodes == null) {
                    return null;
                }
                all.addAll(nodes);
            }
            return all;
        };
    }

    /** The values that all the pins share. Those that cannot be read do not count. */
    static Pin intersection(List<Pin> pins) {
        if (pins.size() == 1) {
            return pins.get(0);
        }
        return parameters -> {
            Set<String> common = null;
            for (Pin pin : pins) {
                Set<String> nodes = pin.nodes(parameters);
                if (common == null) {
                    common = nodes;
                } else if (nodes != null && !nodes.equals(common)) {
                    common = new HashSet<>(common);
                    common.retainAll(nodes);
                }
            }
            return common;
        };
    }
}
