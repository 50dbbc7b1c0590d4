package dev.cleave.cli;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/** Option values, spelled as in postgresql.conf. */
final class Units {
    /** At most two decimals, because 1.000 is a thousand in much of the world. */
    private static final Pattern AMOUNT =
            Pattern.compile("([1-9]\\d{0,2}(?:[,_]\\d{3}){1,5}|\\d{1,18}(?:\\.\\d{1,2})?) ?([a-zA-Z]*)");

    private record Unit(String name, long factor) {}

    record Count(long number) {
        private static final List<Unit> UNITS = List.of(
                new Unit("", 1),
                new Unit("k", 1000),
                new Unit("M", 1_000_000),
                new Unit("million", 1_000_000),
                new Unit("B", 1_000_000_000),
                new Unit("billion", 1_000_000_000));

        static Count parse(String text) {
            String expected = "a count from 1 to 1000000 billion, such as 2500, 100k or 1.5M";
            return new Count(read(text, UNITS, 1_000_000_000_000_000L, expected));
        }
    }

    record Size(long bytes) {
        private static final List<Unit> UNITS = List.of(
                new Unit("GB", 1 << 30),
                new Unit("MB", 1 << 20),
                new Unit("kB", 1 << 10),
                new Unit("B", 1),
                new Unit("", 1),
                new Unit("TB", 1L << 40),
                new Unit("TiB", 1L << 40),
                new Unit("GiB", 1 << 30),
                new Unit("MiB", 1 << 20),
                new Unit("KiB", 1 << 10));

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
            BigDecimal count = new BigDecimal(amount.group(1).replaceAll("[,_]", ""));
            for (Unit unit : units) {
                BigDecimal total =
                        count.multiply(BigDecimal.valueOf(unit.factor())).setScale(0, RoundingMode.HALF_UP);
                if (unit.name().equalsIgnoreCase(amount.group(2))
                        && total.signum() > 0
                        && total.compareTo(BigDecimal.valueOf(largest)) <= 0) {
                    return total.longValueExact();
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
