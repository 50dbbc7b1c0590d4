package dev.cleave.partition;

import java.time.LocalDate;
import java.time.LocalTime;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;

/** Random values of each key type, as clients spell them. */
public final class Spellings {
    private static final String TYPOS = "0123456789 +-:._TZtzxabef{}/\t\u000b\u00a0٣";

    private final Random random;

    public Spellings(long seed) {
        random = new Random(seed);
    }

    /** A spelling that the router must be able to read. */
    public String certain(KeyType type) {
        return switch (type) {
            case INT2 -> integer(Short.SIZE);
            case INT4 -> integer(Integer.SIZE);
            case INT8 -> integer(Long.SIZE);
            case TEXT -> text();
            case UUID -> uuid();
            case DATE, TIMESTAMP -> orInfinity(date() + oneOf("", time(), " " + zone(), time() + zone()));
            case TIMESTAMPTZ -> orInfinity(date() + oneOf(" ", time(), time() + " ") + zone());
        };
    }

    /** A near miss, which PostgreSQL may reject or read as something else. */
    String mistyped(KeyType type) {
        StringBuilder text = new StringBuilder(type == KeyType.TEXT ? uuid() : certain(type));
        for (int edits = random.nextInt(1, 3); edits > 0 && !text.isEmpty(); edits--) {
            int at = random.nextInt(text.length());
            text.replace(at, at + random.nextInt(4), oneOf("", "" + TYPOS.charAt(random.nextInt(TYPOS.length()))));
        }
        return text.toString();
    }

    private String integer(int bits) {
        long value = random.nextInt(10) == 0
                ? (Long.MIN_VALUE - random.nextInt(2)) >> (Long.SIZE - bits)
                : random.nextLong() >> random.nextInt(Long.SIZE - bits, Long.SIZE);
        String sign = value < 0 ? "-" : oneOf("", "+");
        return oneOf("", " ", "\t\n")
                + sign
                + oneOf("", "00")
                + Long.toString(value).replace("-", "")
                + oneOf("", " \r\f");
    }

    private String text() {
        int[] points = IntStream.range(0, random.nextInt(40))
                .map(i -> random.nextInt(4) > 0 ? random.nextInt(1, 0x80) : random.nextInt(0x80, 0x20000))
                .filter(point -> Character.getType(point) != Character.SURROGATE)
                .toArray();
        return new String(points, 0, points.length);
    }

    private String uuid() {
        StringBuilder digits = new StringBuilder();
        for (int group = 0; group < 8; group++) {
            digits.append(group > 0 ? oneOf("", "-") : "").append("%04x".formatted(random.nextInt(1 << 16)));
        }
        return oneOf(digits.toString(), "{" + digits + "}", digits.toString().toUpperCase(Locale.ROOT));
    }

    private String date() {
        int year = random.nextBoolean() ? random.nextInt(1, 10_000) : random.nextInt(1, 32);
        return LocalDate.ofYearDay(year, random.nextInt(1, 366)).toString();
    }

    private String time() {
        String minute = oneOf(" ", "T") + LocalTime.of(random.nextInt(24), random.nextInt(60));
        String second = minute + ":%02d".formatted(random.nextInt(60));
        return oneOf(minute, second, second + "." + random.nextInt(1_000_000), second + ".000001000");
    }

    private String zone() {
        String hour = oneOf("+", "-") + "%02d".formatted(random.nextInt(16));
        return oneOf("Z", hour, hour + ":30", hour + "45", hour + ":53:28");
    }

    private String orInfinity(String finite) {
        return random.nextInt(30) > 0 ? finite : oneOf("infinity", "-infinity", " Infinity ");
    }

    private String oneOf(String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
