package dev.cleave.cli.client;

import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** Numbers as people read them. */
public final class Figures {
    private static final List<String> SIZES = List.of("B", "kB", "MB", "GB", "TB");

    private Figures() {}

    public static String count(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }

    /** "1 row", "2,000 rows". */
    public static String counted(long number, String noun) {
        return count(number) + " " + noun + (number == 1 ? "" : "s");
    }

    /** In PostgreSQL's units, which go by 1024. */
    public static String size(long bytes) {
        double amount = (double) bytes;
        int unit = 0;
        for (; amount >= 1024 && unit < SIZES.size() - 1; unit++) {
            amount /= 1024;
        }
        return String.format(Locale.ROOT, unit == 0 ? "%.0f %s" : "%.1f %s", amount, SIZES.get(unit));
    }

    public static String time(Duration time) {
        if (time.toSeconds() == 0) {
            return Math.round(time.toNanos() / 1e6) + " ms";
        }
        if (time.toMinutes() == 0) {
            return String.format(Locale.ROOT, "%.1f s", time.toMillis() / 1e3);
        }
        return time.toHours() == 0
                ? time.toMinutes() + " min " + time.toSecondsPart() + " s"
                : time.toHours() + " h " + time.toMinutesPart() + " min";
    }
}
