package dev.cleave.cli.client;

import java.io.PrintStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The answer to one statement: perhaps rows, and a command tag such as {@code INSERT 0 1}. */
public record Result(@Nullable Table table, String tag) {
    /** As text, in which NULL is empty. */
    public List<List<String>> rows() {
        return table == null ? List.of() : table.rows();
    }

    /** The first column of the first row. */
    public String value() {
        return rows().get(0).get(0);
    }

    public void print(PrintStream out) {
        if (table != null) {
            table.lines().forEach(out::println);
            out.println(
                    table.rows().size() == 1 ? "(1 row)" : "(" + table.rows().size() + " rows)");
            out.println();
        }
        if (table == null || tag.matches("(INSERT|UPDATE|DELETE|MERGE) .*")) {
            out.println(tag);
        }
    }
}
