package dev.cleave.cli.client;

import dev.cleave.error.SqlError;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Errors and notices as people read them. */
public final class Messages {
    private static final int EXCERPT_REACH = 60;

    private Messages() {}

    /** The message, with its detail and hint. */
    public static String text(SqlError error) {
        return error.getMessage() + explanation(error);
    }

    /** The same, after its severity. */
    public static String report(SqlError notice) {
        return severity(notice) + text(notice);
    }

    /** All there is to say of a statement that failed, which starts on the given line of its script. */
    public static String report(SqlError error, String statement, int firstLine) {
        return severity(error) + error.getMessage() + " (SQLSTATE " + error.state() + ")"
                + pointer(error.field(SqlError.POSITION), statement, firstLine)
                + explanation(error)
                + line("CONTEXT", error.field(SqlError.CONTEXT));
    }

    private static String severity(SqlError error) {
        return Objects.requireNonNullElse(error.field(SqlError.SEVERITY), "ERROR") + ":  ";
    }

    private static String explanation(SqlError error) {
        return line("DETAIL", error.field(SqlError.DETAIL)) + line("HINT", error.field(SqlError.HINT));
    }

    private static String line(String label, @Nullable String text) {
        return text == null ? "" : "\n" + label + ":  " + text;
    }

    /** The line at fault, with a caret. The server counts characters from 1. */
    private static String pointer(@Nullable String position, String statement, int firstLine) {
        if (position == null) {
            return "";
        }
        int characters = Math.min(Integer.parseInt(position) - 1, statement.codePointCount(0, statement.length()));
        int at = statement.offsetByCodePoints(0, characters);
        int lineStart = statement.lastIndexOf('\n', at - 1) + 1;
        int lineEnd = (statement + "\n").indexOf('\n', at);
        int from = Math.max(lineStart, at - EXCERPT_REACH);
        int to = Math.min(lineEnd, at + EXCERPT_REACH);
        long number =
                firstLine + statement.chars().limit(at).filter(c -> c == '\n').count();
        String before = "LINE " + number + ": " + (from > lineStart ? "..." : "") + statement.substring(from, at);
        String after = statement.substring(at, to) + (to < lineEnd ? "..." : "");
        return "\n" + (before + after).replace('\t', ' ') + "\n" + " ".repeat(Table.width(before)) + "^";
    }
}
