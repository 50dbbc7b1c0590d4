package dev.cleave.cli.simulate;

import static dev.cleave.cli.client.Figures.counted;

import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** What the cells of a column are read as, in the order in which the types are tried. */
public enum ColumnType {
    BIGINT(KeyType.INT8, "42"),
    UUID(KeyType.UUID, "123e4567-e89b-12d3-a456-426614174000"),
    DATE(KeyType.DATE, "2026-03-01"),
    TIMESTAMPTZ(KeyType.TIMESTAMPTZ, "2026-03-01 12:00:00+01"),
    TIMESTAMP(KeyType.TIMESTAMP, "2026-03-01 12:00:00"),
    TEXT(KeyType.TEXT, "abc");

    private static final int SAMPLE = 1000;

    /** Numbers and times as spreadsheets show them. As text they would sort, and so spread, in another way. */
    private static final Pattern FORMATTED = Pattern.compile(
            "[-+'(]?\\d[\\d\\h.,:/'’T+-]*(?:[eE][-+]?\\d+|[AP]M|Z|UTC|\\))?"
                    + "|(?:\\d\\d?[ .-]*)?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]+\\d[\\d ,:]*(?:[AP]M)?",
            Pattern.CASE_INSENSITIVE);

    private final KeyType type;
    private final String example;

    ColumnType(KeyType type, String example) {
        this.type = type;
        this.example = example;
    }

    /** The type that most of the cells have. The others are then mistakes, which {@link #keysOf} points out. */
    public static ColumnType infer(CsvColumn column) throws IOException {
        List<Cell> sample = column.cells().stream()
                .filter(cell -> !cell.text().isEmpty())
                .limit(SAMPLE)
                .toList();
        for (ColumnType candidate : values()) {
            if (candidate != TEXT && holdsForMost(sample, candidate::suits)) {
                return candidate;
            }
        }
        if (holdsForMost(sample, FORMATTED.asMatchPredicate())) {
            Cell first = sample.stream()
                    .filter(cell -> FORMATTED.matcher(cell.text()).matches())
                    .findFirst()
                    .orElseThrow();
            throw new IOException(
                    "line %d has %s, which looks like a number or a time. Write those like %s or %s, or give --type text"
                            .formatted(first.line(), first.quoted(), BIGINT.example, TIMESTAMP.example));
        }
        return TEXT;
    }

    /** An empty cell is NULL. */
    public Keys keysOf(CsvColumn column) throws IOException {
        Cell header = column.header();
        if (header != null && this != TEXT && suits(header.text())) {
            throw new IOException("line %d has %s, which is a key and no header. Give --no-header"
                    .formatted(header.line(), header.quoted()));
        }
        List<KeyValue> values = new ArrayList<>();
        for (Cell cell : column.cells()) {
            KeyValue value = cell.text().isEmpty() ? KeyValue.NULL : type.readText(cell.text());
            if (value == null) {
                throw new IOException("line %d has %s, which is not a %s such as %s. Correct it, or give another --type"
                        .formatted(cell.line(), cell.quoted(), this, example));
            }
            values.add(value);
        }
        return new Keys(column.name() + ", as " + this + remarkOnNulls(column), type, values);
    }

    /** An empty cell may also be a total or a remark, so the user gets to see it. */
    private static String remarkOnNulls(CsvColumn column) {
        List<Cell> empty =
                column.cells().stream().filter(cell -> cell.text().isEmpty()).toList();
        return empty.isEmpty()
                ? ""
                : "; NULL for " + counted(empty.size(), "empty cell") + ", from line "
                        + empty.get(0).line();
    }

    /** A date would read a timestamp too, and lose its time. */
    private boolean suits(String text) {
        return type.readText(text) != null && !(this == DATE && text.contains(":"));
    }

    private static boolean holdsForMost(List<Cell> cells, Predicate<String> test) {
        return cells.stream().map(Cell::text).filter(test).count() * 2 > cells.size();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
