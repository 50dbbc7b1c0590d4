package dev.cleave.cli.client;

import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rows of text, and their layout in aligned columns. */
public record Table(List<Column> columns, List<List<String>> rows) {
    /** A longer value juts out, so that it does not pad every other row to its own length. */
    private static final int WIDEST_COLUMN = 200;

    /** Numbers align to the right. */
    public record Column(String name, boolean numeric) {}

    public Stream<String> lines() {
        List<String> header = columns.stream().map(Column::name).toList();
        int[] widths = IntStream.range(0, columns.size())
                .map(column -> Stream.concat(Stream.of(header), rows.stream())
                        .flatMap(row -> linesOf(row.get(column)).stream())
                        .mapToInt(line -> Math.min(width(line), WIDEST_COLUMN))
                        .max()
                        .orElse(0))
                .toArray();
        StringJoiner rule = new StringJoiner("+");
        IntStream.of(widths).forEach(width -> rule.add("-".repeat(width + 2)));
        return Stream.concat(
                Stream.concat(layOut(header, widths), Stream.of(rule.toString())),
                rows.stream().flatMap(row -> layOut(row, widths)));
    }

    /** Stored text that is safe to print as part of a line. */
    public static String oneLine(String text) {
        return String.join(" ", linesOf(text));
    }

    /** How many cells of a terminal the text takes. */
    static int width(String text) {
        return text.codePoints().map(Table::width).sum();
    }

    /** A + after a value says that it goes on in the next line. */
    private Stream<String> layOut(List<String> row, int[] widths) {
        List<List<String>> cells = row.stream().map(Table::linesOf).toList();
        int height = cells.stream().mapToInt(List::size).max().orElse(0);
        return IntStream.range(0, height).mapToObj(level -> {
            StringJoiner line = new StringJoiner("|");
            for (int i = 0; i < cells.size(); i++) {
                List<String> cell = cells.get(i);
                String text = level < cell.size() ? cell.get(level) : "";
                String padding = " ".repeat(Math.max(0, widths[i] - width(text)));
                String aligned = columns.get(i).numeric() ? padding + text : text + padding;
                line.add(" " + aligned + (level + 1 < cell.size() ? "+" : " "));
            }
            return line.toString().stripTrailing();
        });
    }

    /** Control characters are spelled out: stored text must not be able to command the terminal. */
    private static List<String> linesOf(String value) {
        if (value.chars().noneMatch(Character::isISOControl)) {
            return List.of(value);
        }
        StringBuilder visible = new StringBuilder();
        value.codePoints()
                .forEach(point -> visible.append(
                        switch (point) {
                            case '\n' -> "\n";
                            case '\t' -> "    ";
                            case '\r' -> "\\r";
                            default ->
                                Character.isISOControl(point) ? "\\x%02X".formatted(point) : Character.toString(point);
                        }));
        return List.of(visible.toString().split("\n", -1));
    }

    private static int width(int point) {
        int type = Character.getType(point);
        if (type == Character.NON_SPACING_MARK || type == Character.ENCLOSING_MARK || type == Character.FORMAT) {
            return 0;
        }
        boolean eastAsian = (point >= 0x2E80 && point <= 0xA4CF) || Character.isIdeographic(point);
        boolean hangul = (point >= 0x1100 && point <= 0x115F) || (point >= 0xAC00 && point <= 0xD7A3);
        boolean fullWidth = point >= 0xFF01 && point <= 0xFF60;
        boolean emoji = point >= 0x1F300 && point <= 0x1FAFF;
        return eastAsian || hangul || fullWidth || emoji ? 2 : 1;
    }
}
