package dev.cleave.cli.size;

import static dev.cleave.cli.client.Figures.count;
import static dev.cleave.cli.client.Figures.counted;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.text.DecimalFormat;
import java.text.DecimalFormatSymbols;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;

/**
 * How many partitions hold some data and serve some requests. The count is exact, and only what is shown is rounded.
 *
 * @param rows 0 to leave the data out
 * @param rate requests a second, or 0 to leave them out
 */
public record Sizing(long rows, long rowBytes, long rate, long partitionBytes, long partitionRate) {
    private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB", "PiB");
    private static final BigDecimal STEP = BigDecimal.valueOf(1024);

    public List<String> lines() {
        BigDecimal bytes = exact(rows).multiply(exact(rowBytes));
        BigDecimal bySize = share(bytes, exact(partitionBytes));
        BigDecimal byRate = share(exact(rate), exact(partitionRate));
        BigDecimal needed = roundUp(bySize.max(byRate));
        BigDecimal partitions = powerOfTwoFrom(needed);

        List<String> lines = new ArrayList<>();
        StringJoiner each = new StringJoiner(" and ");
        if (rows > 0) {
            lines.add("Data:     %s x %s = %s".formatted(counted(rows, "row"), size(exact(rowBytes)), size(bytes)));
            lines.add("By size:  %s / %s a partition = %s"
                    .formatted(size(bytes), size(exact(partitionBytes)), quotient(bySize)));
            each.add(size(share(bytes, partitions)));
        }
        if (rate > 0) {
            lines.add("By rate:  %s a second / %s a partition = %s"
                    .formatted(counted(rate, "request"), count(partitionRate), quotient(byRate)));
            each.add(brief(share(exact(rate), partitions)) + " requests a second");
        }
        lines.add("Needed:   %s, rounded up to a power of two = %s"
                .formatted((rows > 0 && rate > 0 ? "the larger is " : "") + text(needed), text(partitions)));
        lines.add("");
        lines.add(
                partitions.compareTo(BigDecimal.ONE) == 0
                        ? "1 partition, with " + each + "."
                        : partitions(partitions) + ", each with " + each + " if the keys spread evenly.");
        return lines;
    }

    /** The decimals are rounded up, so that 20.001 does not read "20, so 21". */
    private static String quotient(BigDecimal quotient) {
        BigDecimal whole = roundUp(quotient);
        String fraction = quotient.compareTo(whole) == 0 ? "" : text(quotient.setScale(2, RoundingMode.UP)) + ", so ";
        return fraction + partitions(whole);
    }

    private static String partitions(BigDecimal number) {
        return text(number) + (number.compareTo(BigDecimal.ONE) == 0 ? " partition" : " partitions");
    }

    private static BigDecimal powerOfTwoFrom(BigDecimal least) {
        int bits = least.toBigInteger().subtract(BigInteger.ONE).bitLength();
        return new BigDecimal(BigInteger.ONE.shiftLeft(bits));
    }

    private static String size(BigDecimal bytes) {
        BigDecimal amount = bytes;
        int unit = 0;
        for (; amount.compareTo(STEP) >= 0 && unit < UNITS.size() - 1; unit++) {
            amount = share(amount, STEP);
        }
        return brief(amount) + " " + UNITS.get(unit);
    }

    /** Three digits, or all that stand before the point. */
    private static String brief(BigDecimal number) {
        return text(number.round(new MathContext(Math.max(3, number.precision() - number.scale()))));
    }

    private static String text(BigDecimal number) {
        return new DecimalFormat("#,##0.######", DecimalFormatSymbols.getInstance(Locale.ROOT)).format(number);
    }

    private static BigDecimal share(BigDecimal whole, BigDecimal parts) {
        return whole.divide(parts, MathContext.DECIMAL128);
    }

    private static BigDecimal roundUp(BigDecimal number) {
        return number.setScale(0, RoundingMode.UP);
    }

    private static BigDecimal exact(long number) {
        return BigDecimal.valueOf(number);
    }
}
