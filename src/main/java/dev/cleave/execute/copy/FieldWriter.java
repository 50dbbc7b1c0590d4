package dev.cleave.execute.copy;

import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Writes text and CSV as PostgreSQL's COPY TO does. */
final class FieldWriter {
    private static final String CONTROLS = "\b\f\n\r\t\13";

    private final Dialect dialect;

    FieldWriter(Dialect dialect) {
        this.dialect = dialect;
    }

    String line(List<String> columns, List<@Nullable String> values) {
        StringJoiner line = new StringJoiner(String.valueOf((char) dialect.delimiter()), "", "\n");
        for (int i = 0; i < values.size(); i++) {
            line.add(text(values.get(i), dialect.forces("force_quote", columns.get(i)), values.size() == 1));
        }
        return line.toString();
    }

    /** @param alone whether the row has no other field, so that this one could be taken for the end of the data */
    String text(@Nullable String value, boolean forceQuote, boolean alone) {
        if (value == null) {
            return dialect.nullMarker();
        } else if (!dialect.isCsv()) {
            return escaped(value);
        }
        boolean needsQuotes = forceQuote
                || value.equals(dialect.nullMarker())
                || (alone && value.equals("\\."))
                || value.chars()
                        .anyMatch(c -> c == dialect.delimiter() || c == dialect.quote() || c == '\n' || c == '\r');
        return needsQuotes ? quoted(value) : value;
    }

    private String escaped(String value) {
        StringBuilder field = new StringBuilder(value.length());
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            int control = CONTROLS.indexOf(c);
            if (control >= 0 || c == '\\' || c == dialect.delimiter()) {
                field.append('\\');
            }
            field.append(control >= 0 ? "bfnrtv".charAt(control) : c);
        }
        return field.toString();
    }

    private String quoted(String value) {
        StringBuilder field = new StringBuilder().append((char) dialect.quote());
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            if (c == dialect.quote() || c == dialect.escape()) {
                field.append((char) dialect.escape());
            }
            field.append(c);
        }
        return field.append((char) dialect.quote()).toString();
    }
}
