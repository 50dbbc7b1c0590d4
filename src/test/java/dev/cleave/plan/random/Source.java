package dev.cleave.plan.random;

import java.util.List;

/**
 * An item of FROM.
 *
 * @param name by which expressions know it
 * @param bare whether they leave that name out
 */
record Source(String sql, String name, boolean bare) {
    static final List<String> COLUMNS = List.of("k", "a", "b", "t");

    String column(String column) {
        return bare ? column : name + "." + column;
    }

    /** As a subquery must name it. */
    Source qualified() {
        return new Source(sql, name, false);
    }

    String columns(List<String> columns) {
        return String.join(", ", columns.stream().map(this::column).toList());
    }
}
