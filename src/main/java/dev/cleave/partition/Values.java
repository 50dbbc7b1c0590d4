package dev.cleave.partition;

import static java.util.stream.Collectors.toUnmodifiableSet;

import java.util.List;
import java.util.Set;

/** The values that one column of a key may have. Text is compared in byte order. */
public sealed interface Values {
    record Among(Set<KeyValue> values) implements Values {
        @Override
        public boolean contains(KeyValue value) {
            return values.contains(value);
        }

        @Override
        public List<Interval> ordered() {
            return values.stream()
                    .map(value -> Interval.startingWith(value.ordered()))
                    .toList();
        }
    }

    /** Those whose {@link KeyValue#ordered} forms lie in the interval. */
    record Between(Interval interval) implements Values {
        @Override
        public List<Interval> ordered() {
            return List.of(interval);
        }
    }

    /** The texts that start with this one. */
    record Prefixed(KeyValue.Bytes prefix) implements Values {
        @Override
        public List<Interval> ordered() {
            return List.of(Interval.startingWith(prefix.prefix()));
        }
    }

    /** NULL is among them. */
    static Values any() {
        return new Between(Interval.ALL);
    }

    static Values none() {
        return new Among(Set.of());
    }

    static Values of(KeyValue value) {
        return new Among(Set.of(value));
    }

    /** The bound must not be NULL, and no NULL is above it. */
    static Values above(KeyValue bound, boolean inclusive) {
        Position lower = inclusive ? bound.ordered() : bound.ordered().next();
        Interval above = lower == null ? null : Interval.between(lower, Position.ofIndex(KeyValue.PRESENT + 1));
        return above == null ? none() : new Between(above);
    }

    /** The bound must not be NULL. */
    static Values below(KeyValue bound, boolean inclusive) {
        Position upper = inclusive ? bound.ordered().next() : bound.ordered();
        return new Between(new Interval(Position.ofIndex(KeyValue.PRESENT), upper));
    }

    /** Where their {@link KeyValue#ordered} forms lie. */
    List<Interval> ordered();

    default boolean contains(KeyValue value) {
        return ordered().get(0).contains(value.ordered());
    }

    /** How many values are listed, and 1 for a range. */
    default int size() {
        return this instanceof Among among ? among.values().size() : 1;
    }

    default Values and(Values other) {
        if (this instanceof Among among) {
            return new Among(among.values().stream().filter(other::contains).collect(toUnmodifiableSet()));
        } else if (other instanceof Among) {
            return other.and(this);
        }
        Interval both = ordered().get(0).overlap(other.ordered().get(0));
        return both == null ? none() : new Between(both);
    }
}
