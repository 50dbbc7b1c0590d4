package dev.cleave.cli;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/** Option values, spelled as in postgresql.conf. */
final class Units {
    private static final Pattern AMOUNT = Pattern.compile("(\\d{1,12}) ?([a-zA-Z]*)");

    private record Unit(String name, long factor) {}

    record Size(long bytes) {
        private static final List<Unit> UNITS = List.of(
                new Unit("GB", 1 << 30),
                new Unit("MB", 1 << 20),
                new Unit("kB", 1 << 10),
                new Unit("B", 1),
                new Unit("", 1));

        static Size parse(String text) {
            return new Size(read(text, UNITS, 1L << 40, "a size from 1B to 1024GB, such as 64MB"));
        }

        @Override
        public String toString() {
            return write(bytes, UNITS);
        }
    }

    /** A size for each second, as the procedures take it. */
    record Rate(String text) {
        private static final String EXPECTED = "a size from 1kB to 1024GB, such as 50MB, or 'unlimited'";

        static Rate parse(String text) {
            if (text.equalsIgnoreCase("unlimited")) {
                return new Rate("unlimited");
            }
            long bytes = read(text.replaceFirst("/s$", ""), Size.UNITS, 1L << 40, EXPECTED);
            if (bytes < 1 << 10) {
                throw new TypeConversionException("'" + text + "' is not " + EXPECTED);
            }
            return new Rate(Long.toString(bytes));
        }
    }

    record Time(Duration duration) {
        private static final List<Unit> UNITS =
                List.of(new Unit("h", 3_600_000), new Unit("min", 60_000), new Unit("s", 1000), new Unit("ms", 1));

        static Time parse(String text) {
            long longest = Duration.ofHours(500).toMillis();
            return new Time(
                    Duration.ofMillis(read(text, UNITS, longest, "a time from 1ms to 500h, such as 30s or 5min")));
        }

        @Override
        public String toString() {
            return write(duration.toMillis(), UNITS);
        }
    }

    private Units() {}

    static boolean parseSwitch(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "true", "on", "yes", "1" -> true;
            case "false", "off", "no", "0" -> false;
            default -> throw new TypeConversionException("'" + text + "' is neither true nor false");
        };
    }

    /** An empty name, as from a shell variable that is not set, would mean the current folder. */
    static Path parsePath(String text) {
        if (text.isEmpty()) {
            throw new TypeConversionException("the name is empty");
        }
        return Path.of(text);
    }

    private static long read(String text, List<Unit> units, long largest, String expected) {
        Matcher amount = AMOUNT.matcher(text);
        if (amount.matches()) {
            long count = Long.parseLong(amount.group(1));
            for (Unit unit : units) {
                if (unit.name().equalsIgnoreCase(amount.group(2)) && count > 0 && count <= largest / unit.factor()) {
                    return count * unit.factor();
                }
            }
        }
        throw new TypeConversionException("'" + text + "' is not " + expected);
    }

    private static String write(long amount, List<Unit> units) {
        Unit unit = units.stream()
                .filter(each -> amount % each.factor() == 0)
                .findFirst()
                .orElseThrow();
        return amount / unit.factor() + unit.name();
    }
}
