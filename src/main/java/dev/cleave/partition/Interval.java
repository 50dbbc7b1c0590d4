package dev.cleave.partition;

import org.jspecify.annotations.Nullable;

/**
 * The positions from {@code lower} up to, and without, {@code upper}. Never empty.
 *
 * @param upper null if there is no end
 */
public record Interval(Position lower, @Nullable Position upper) {
    public static final Interval ALL = new Interval(Position.START, null);

    public Interval {
        if (!isBefore(lower, upper)) {
            throw new IllegalArgumentException("an interval cannot end at " + upper + " if it starts at " + lower);
        }
    }

    /** Null if there is nothing between the bounds. */
    public static @Nullable Interval between(Position lower, @Nullable Position upper) {
        return isBefore(lower, upper) ? new Interval(lower, upper) : null;
    }

    /** Given the position of a whole key, this holds that key alone. */
    public static Interval startingWith(Position prefix) {
        return new Interval(prefix, prefix.next());
    }

    public boolean contains(Position position) {
        return lower.compareTo(position) <= 0 && isBefore(position, upper);
    }

    /** Null if they have nothing in common. */
    public @Nullable Interval overlap(Interval other) {
        return between(
                lower.compareTo(other.lower) >= 0 ? lower : other.lower, endsBefore(other) ? upper : other.upper);
    }

    public boolean endsBefore(Interval other) {
        return upper != null && isBefore(upper, other.upper);
    }

    /** The same positions, each behind the prefix. */
    public Interval behind(Position prefix) {
        return new Interval(prefix.then(lower), upper == null ? prefix.next() : prefix.then(upper));
    }

    private static boolean isBefore(Position position, @Nullable Position end) {
        return end == null || position.compareTo(end) < 0;
    }

    @Override
    public String toString() {
        return "[" + lower + "," + (upper == null ? "" : upper) + ")";
    }
}
