package dev.cleave.execute.copy;

import dev.cleave.partition.KeyValue;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The client's time zone as home knows it: the instant at which each local day starts. A day of 24 hours has one offset
 * throughout, since PostgreSQL itself takes two changes of a zone's offset to be at least two days apart. Local times
 * are microseconds since 2000-01-01.
 */
final class DayOffsets {
    private static final LocalDate EPOCH = LocalDate.of(2000, 1, 1);
    private static final long MICROS_PER_DAY = 86_400_000_000L;
    private static final int MOST_DAYS = 100_000;

    private final Map<Long, Long> midnights = new HashMap<>();

    boolean knowsDayOf(long localTime) {
        return midnights.containsKey(dayOf(localTime)) && midnights.containsKey(dayOf(localTime) + 1);
    }

    /** Null if the day is not known, or if the clocks change on it. */
    @Nullable
    KeyValue instantOf(long localTime) {
        Long start = midnights.get(dayOf(localTime));
        Long end = midnights.get(dayOf(localTime) + 1);
        return start == null || end == null || end - start != MICROS_PER_DAY
                ? null
                : new KeyValue.Whole(start + Math.floorMod(localTime, MICROS_PER_DAY));
    }

    /** Puts the questions whose answers will make the days of these times known. */
    void learn(List<Long> localTimes, BiConsumer<String, Spellings.Listener> ask) {
        if (midnights.size() > MOST_DAYS) {
            midnights.clear();
        }
        localTimes.stream()
                .flatMap(time -> Stream.of(dayOf(time), dayOf(time) + 1))
                .distinct()
                .forEach(day -> ask.accept(EPOCH.plusDays(day).toString(), (midnight, lastingText) -> {
                    if (midnight instanceof KeyValue.Whole instant) {
                        midnights.put(day, instant.value());
                    }
                }));
    }

    private static long dayOf(long localTime) {
        return Math.floorDiv(localTime, MICROS_PER_DAY);
    }
}
