package dev.cleave.partition;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads dates and timestamps into the numbers that PostgreSQL stores: days or microseconds since 2000-01-01. Only ISO
 * 8601 with a four-digit year means the same under every DateStyle.
 */
final class KeyTime {
    private static final Pattern ISO = Pattern.compile("(?<year>\\d{4})-(?<month>\\d\\d)-(?<day>\\d\\d)"
            + "(?:[ T](?<hour>\\d\\d):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:\\.(?<fraction>\\d{1,6})0{0,3})?)? ?| |\\z)"
            + "(?<zone>Z|(?<sign>[+-])(?<zoneHour>0\\d|1[0-5])"
            + "(?::(?<zoneMinute>[0-5]\\d)(?::(?<zoneSecond>[0-5]\\d))?|(?<packedMinute>[0-5]\\d))?)?");

    private static final long EPOCH_DAY = LocalDate.of(2000, 1, 1).toEpochDay();
    private static final long MICROS_PER_SECOND = 1_000_000;
    private static final long MICROS_PER_DAY = 86_400 * MICROS_PER_SECOND;
    private static final long FIRST_DAY = LocalDate.of(-4713, 11, 24).toEpochDay() - EPOCH_DAY;
    private static final long END_OF_DATES = LocalDate.of(5_874_898, 1, 1).toEpochDay() - EPOCH_DAY;
    private static final long END_OF_TIMESTAMPS = LocalDate.of(294_277, 1, 1).toEpochDay() - EPOCH_DAY;

    private record Moment(long day, long microOfDay, OptionalLong offsetSeconds) {
        long localMicros() {
            return day * MICROS_PER_DAY + microOfDay;
        }
    }

    private KeyTime() {}

    /** As in PostgreSQL, a date ignores the time and offset that drivers send with it. */
    static OptionalLong days(String text) {
        Moment moment = read(text);
        return moment == null ? infinity(text, Integer.MAX_VALUE) : OptionalLong.of(moment.day());
    }

    /** As in PostgreSQL, a timestamp without time zone ignores an offset. */
    static OptionalLong localMicros(String text) {
        Moment moment = read(text);
        return moment == null ? infinity(text, Long.MAX_VALUE) : OptionalLong.of(moment.localMicros());
    }

    /** Without an offset the value depends on the client's time zone. */
    static OptionalLong utcMicros(String text) {
        Moment moment = read(text);
        if (moment == null || moment.offsetSeconds().isEmpty()) {
            return infinity(text, Long.MAX_VALUE);
        }
        return OptionalLong.of(moment.localMicros() - moment.offsetSeconds().getAsLong() * MICROS_PER_SECOND);
    }

    static OptionalLong validDays(OptionalLong days) {
        return valid(days, FIRST_DAY, END_OF_DATES, Integer.MAX_VALUE);
    }

    static OptionalLong validMicros(OptionalLong micros) {
        return valid(micros, FIRST_DAY * MICROS_PER_DAY, END_OF_TIMESTAMPS * MICROS_PER_DAY, Long.MAX_VALUE);
    }

    private static OptionalLong valid(OptionalLong number, long first, long end, long infinity) {
        long value = number.orElse(first);
        boolean valid = (value >= first && value < end) || value == infinity || value == -infinity - 1;
        return valid ? number : OptionalLong.empty();
    }

    private static OptionalLong infinity(String text, long infinity) {
        return switch (KeyText.trim(text).toLowerCase(Locale.ROOT)) {
            case "infinity" -> OptionalLong.of(infinity);
            case "-infinity" -> OptionalLong.of(-infinity - 1);
            default -> OptionalLong.empty();
        };
    }

    private static @Nullable Moment read(String text) {
        Matcher iso = ISO.matcher(KeyText.trim(text));
        if (!iso.matches() || field(iso, "year") == 0) {
            return null;
        }
        try {
            LocalDate date = LocalDate.of(field(iso, "year"), field(iso, "month"), field(iso, "day"));
            LocalTime time = LocalTime.of(field(iso, "hour"), field(iso, "minute"), field(iso, "second"));
            String fraction = iso.group("fraction");
            int micros = fraction == null ? 0 : Integer.parseInt(fraction + "00000", 0, 6, 10);
            return new Moment(
                    date.toEpochDay() - EPOCH_DAY, time.toSecondOfDay() * MICROS_PER_SECOND + micros, offset(iso));
        } catch (DateTimeException outOfRange) {
            return null;
        }
    }

    private static OptionalLong offset(Matcher iso) {
        if (iso.group("zone") == null) {
            return OptionalLong.empty();
        }
        int minutes = field(iso, "zoneHour") * 60 + field(iso, "zoneMinute") + field(iso, "packedMinute");
        int seconds = minutes * 60 + field(iso, "zoneSecond");
        return OptionalLong.of("-".equals(iso.group("sign")) ? -seconds : seconds);
    }

    private static int field(Matcher iso, String name) {
        String digits = iso.group(name);
        return digits == null ? 0 : Integer.parseInt(digits);
    }
}
