package dev.cleave.partition;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Where the bytes of a keyspace's rows lie, as far as a sample of its keys tells. Immutable. */
public final class Sizes {
    public static final Sizes NONE = new Sizes(Map.of());

    private final Position[] keys;
    private final long[] bytesBefore;

    /** Each position is that of a key, and stands for so many bytes of rows at it or near it. */
    public Sizes(Map<Position, Long> sample) {
        keys = sample.keySet().stream().sorted().toArray(Position[]::new);
        bytesBefore = new long[keys.length + 1];
        for (int i = 0; i < keys.length; i++) {
            bytesBefore[i + 1] = bytesBefore[i] + Objects.requireNonNull(sample.get(keys[i]));
        }
    }

    public boolean isEmpty() {
        return keys.length == 0;
    }

    public long bytesIn(Interval interval) {
        return bytesBefore[keysBefore(interval.upper())] - bytesBefore[keysBefore(interval.lower())];
    }

    /** The sampled keys, in order. */
    public List<Position> keysIn(Interval interval) {
        return List.of(Arrays.copyOfRange(keys, keysBefore(interval.lower()), keysBefore(interval.upper())));
    }

    /** The sampled key at which a cut leaves the most equal halves, neither empty. Null if there are not two keys. */
    public @Nullable Position middleOf(Interval interval) {
        int first = keysBefore(interval.lower());
        int end = keysBefore(interval.upper());
        if (end - first < 2) {
            return null;
        }
        long half = (bytesBefore[first] + bytesBefore[end]) / 2;
        int middle = first + 1;
        while (middle + 1 < end && bytesBefore[middle + 1] - half < half - bytesBefore[middle]) {
            middle++;
        }
        return keys[middle];
    }

    private int keysBefore(@Nullable Position position) {
        int found = position == null ? keys.length : Arrays.binarySearch(keys, position);
        return found >= 0 ? found : -found - 1;
    }
}
