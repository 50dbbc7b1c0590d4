package dev.cleave.plan.random;

import java.util.List;

/**
 * An item of FROM.
 *
 * @param name by which expressions know it
 */
record Source(String sql, String name) {
    static final List<String> COLUMNS = List.of("k", "a", "b", "t");

    String column(String column) {
        return name + "." + column;
    }

    String columns(List<String> columns) {
        return String.join(", ", columns.stream().map(this::column).toList());
    }
}
