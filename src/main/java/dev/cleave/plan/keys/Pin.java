package dev.cleave.plan.keys;

import dev.cleave.partition.KeySet;
import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Values;
import dev.cleave.plan.Parameters;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A condition on the columns of one scan's key. */
public sealed interface Pin {
    Pin NOTHING = new Any(List.of());

    /** The keys that may meet it. A value that cannot be read for certain rules out none. */
    KeySet keys(Parameters parameters);

    /** What a node would have to say about the values that the router cannot read. */
    Stream<Question> questions(Parameters parameters);

    static Pin any(List<Pin> pins) {
        return pins.size() == 1 ? pins.get(0) : new Any(pins);
    }

    static Pin all(List<Pin> pins) {
        return pins.size() == 1 ? pins.get(0) : new All(pins);
    }

    /** A condition between a column and one value, which the router reads if it can, and else a node. */
    sealed interface OnValue extends Pin {
        int column();

        KeyReader.Constant constant();

        /** Null if no node can be asked for the value. */
        @Nullable
        Question question();

        Values allowedBy(KeyValue value);

        Values allowedBy(Answer answer);

        @Override
        default KeySet keys(Parameters parameters) {
            KeyValue value = constant().read(parameters);
            if (value != null) {
                return KeySet.where(column(), allowedBy(value));
            }
            Question question = question();
            return question == null ? KeySet.ALL : question.keys(column(), this::allowedBy, parameters);
        }

        @Override
        default Stream<Question> questions(Parameters parameters) {
            return Stream.ofNullable(constant().read(parameters) == null ? question() : null);
        }
    }

    /** The column relates to one value. */
    record Compare(
            int column,
            Comparison comparison,
            KeyReader.Constant constant,
            @Nullable Question question) implements OnValue {
        @Override
        public Values allowedBy(KeyValue value) {
            return comparison.with(value);
        }

        @Override
        public Values allowedBy(Answer answer) {
            return answer.values(comparison);
        }
    }

    /** The column is LIKE a value. */
    record Like(
            int column,
            LikePattern pattern,
            KeyReader.Constant constant,
            @Nullable Question question) implements OnValue {
        @Override
        public Values allowedBy(KeyValue value) {
            return pattern.matches(value);
        }

        @Override
        public Values allowedBy(Answer answer) {
            return pattern.matches(answer.least());
        }
    }

    /** The column equals an element of an array. */
    record Among(
            int column,
            KeyReader.Elements elements,
            @Nullable Question question) implements Pin {
        @Override
        public KeySet keys(Parameters parameters) {
            Set<KeyValue> values = elements.read(parameters);
            if (values != null) {
                return KeySet.where(column, new Values.Among(values));
            }
            return question == null
                    ? KeySet.ALL
                    : question.keys(column, answer -> answer.values(Comparison.EQUAL), parameters);
        }

        @Override
        public Stream<Question> questions(Parameters parameters) {
            return Stream.ofNullable(elements.read(parameters) == null ? question : null);
        }
    }

    record Any(List<Pin> pins) implements Pin {
        @Override
        public KeySet keys(Parameters parameters) {
            return KeySet.union(pins.stream().map(pin -> pin.keys(parameters)).toList());
        }

        @Override
        public Stream<Question> questions(Parameters parameters) {
            return pins.stream().flatMap(pin -> pin.questions(parameters));
        }
    }

    record All(List<Pin> pins) implements Pin {
        @Override
        public KeySet keys(Parameters parameters) {
            KeySet keys = KeySet.ALL;
            for (Pin pin : pins) {
                keys = keys.and(pin.keys(parameters));
            }
            return keys;
        }

        @Override
        public Stream<Question> questions(Parameters parameters) {
            return pins.stream().flatMap(pin -> pin.questions(parameters));
        }
    }

    /** Column {@code to} equals column {@code from} of another scan, which has this pin. */
    record Passed(Pin pin, int from, int to) implements Pin {
        @Override
        public KeySet keys(Parameters parameters) {
            return pin.keys(parameters).passed(from, to);
        }

        @Override
        public Stream<Question> questions(Parameters parameters) {
            return pin.questions(parameters);
        }
    }
}
