package dev.cleave.balance.pilot;

import java.util.List;
import java.util.Locale;

/** Figures as the reasons of actions give them. */
final class Words {
    private static final List<String> UNITS = List.of("bytes", "kB", "MB", "GB", "TB");

    private Words() {}

    /** Like {@code pg_size_pretty}. */
    static String size(long bytes) {
        int unit = 0;
        while (unit < UNITS.size() - 1 && bytes >> (10 * unit) >= 10 * 1024) {
            unit++;
        }
        return Math.round(Math.scalb((double) bytes, -10 * unit)) + " " + UNITS.get(unit);
    }

    static String rate(double requests) {
        return Math.round(requests) + " requests a second";
    }

    static String times(double ratio) {
        return String.format(Locale.ROOT, "%.2f times", ratio);
    }
}
