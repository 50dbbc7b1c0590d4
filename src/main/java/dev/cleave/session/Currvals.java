package dev.cleave.session;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What {@code currval} and {@code lastval} mean for one client. A pooled connection cannot remember that. */
public final class Currvals {
    private final Map<Integer, Long> bySequence = new HashMap<>();
    private @Nullable Long last;

    public Map<Integer, Long> bySequence() {
        return Map.copyOf(bySequence);
    }

    public @Nullable Long last() {
        return last;
    }

    public void drew(int sequence, long value) {
        bySequence.put(sequence, value);
    }

    public void drewLast(long value) {
        last = value;
    }

    public void clear() {
        bySequence.clear();
        last = null;
    }
}
