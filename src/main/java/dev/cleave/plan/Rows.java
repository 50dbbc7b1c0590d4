package dev.cleave.plan;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a query or an item of FROM yields.
 *
 * @param open whether it may have further fields, in unknown places, as a function in FROM does
 * @param drivers the scans in which it is linear: divide such a scan's rows by key, and the results add up to the whole
 */
record Rows(List<Field> fields, boolean open, List<Scan> drivers) {
    static final Rows UNKNOWN = new Rows(List.of(), true, List.of());

    @Nullable
    Field field(String name) {
        for (Field field : fields) {
            if (name.equals(field.name())) {
                return field;
            }
        }
        return null;
    }

    /** With a list of column aliases, which may be shorter than the fields. */
    Rows renamed(List<String> names) {
        if (names.isEmpty()) {
            return this;
        }
        if (open) {
            return new Rows(names.stream().map(Field::opaque).toList(), true, drivers);
        }
        List<Field> renamed = new ArrayList<>(fields);
        for (int i = 0; i < Math.min(names.size(), fields.size()); i++) {
            renamed.set(i, fields.get(i).exposedAs(names.get(i)));
        }
        return new Rows(renamed, false, drivers);
    }

    /** After a step that mixes the rows of different keys of all scans but those kept. */
    Rows keeping(Predicate<Scan> kept) {
        return new Rows(
                fields.stream().map(field -> field.restricting(kept)).toList(),
                open,
                drivers.stream().filter(kept).toList());
    }

    /** After a step that needs all its input at once, such as LIMIT. */
    Rows sealed() {
        return keeping(scan -> false);
    }

    static <T> List<T> concat(List<T> first, List<T> second) {
        if (first.isEmpty() || second.isEmpty()) {
            return first.isEmpty() ? second : first;
        }
        List<T> both = new ArrayList<>(first);
        both.addAll(second);
        return both;
    }
}
