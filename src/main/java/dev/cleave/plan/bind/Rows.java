package dev.cleave.plan.bind;

import dev.cleave.plan.keys.KeyColumn;
import dev.cleave.plan.keys.Scan;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a query or an item of FROM yields.
 *
 * @param open whether it may have further fields, in unknown places, as a function in FROM does
 * @param drivers the scans in which it is linear: divide such a scan's rows by key, and the results add up to the whole
 */
public record Rows(List<Field> fields, boolean open, List<Scan> drivers) {
    static final Rows UNKNOWN = new Rows(List.of(), true, List.of());

    public @Nullable Field field(String name) {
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
                fields.stream()
                        .map(field -> field.restricting(key -> kept.test(key.scan())))
                        .toList(),
                open,
                drivers.stream().filter(kept).toList());
    }

    /**
     * After a step that works on groups of the rows that agree in these fields. A condition on one of them drops whole
     * groups, so it still restricts its column. But if a group mixes a scan's keys, the column is no longer that of one row.
     */
    Rows groupedBy(List<Field> groups) {
        Predicate<Scan> apart = keyAmong(groups);
        Object group = new Object();
        return new Rows(
                fields.stream()
                        .map(field -> field.restricting(
                                key -> groups.stream().anyMatch(by -> by.standsFor(key.scan(), key.index()))))
                        .map(field ->
                                field.restricts().stream().map(KeyColumn::scan).allMatch(apart)
                                        ? field
                                        : field.withKeys(key -> apart.test(key.scan()) ? key : key.inRow(group)))
                        .toList(),
                open,
                drivers.stream().filter(apart).toList());
    }

    /** Tests whether every column of a scan's key is among the fields. */
    public static Predicate<Scan> keyAmong(List<Field> fields) {
        return scan -> IntStream.range(0, scan.sharding.width())
                .allMatch(column -> fields.stream().anyMatch(field -> field.standsFor(scan, column)));
    }

    /** For one more mention of the same query, whose current row need not be that of the others. */
    Rows mentionedAgain() {
        Object mention = new Object();
        return new Rows(
                fields.stream()
                        .map(field -> field.withKeys(key -> key.inRow(mention)))
                        .toList(),
                open,
                drivers);
    }

    /** After a step that needs all its input at once, such as LIMIT. */
    Rows sealed() {
        return keeping(scan -> false);
    }

    public static <T> List<T> concat(List<T> first, List<T> second) {
        if (first.isEmpty() || second.isEmpty()) {
            return first.isEmpty() ? second : first;
        }
        List<T> both = new ArrayList<>(first);
        both.addAll(second);
        return both;
    }
}
