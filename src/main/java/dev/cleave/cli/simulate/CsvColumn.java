package dev.cleave.cli.simulate;

import static dev.cleave.cli.client.Figures.count;
import static dev.cleave.cli.client.Figures.counted;
import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.joining;

import dev.cleave.cli.client.TextInput;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVException;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BoundedInputStream;
import org.jspecify.annotations.Nullable;

/**
 * One column of a CSV file.
 *
 * @param header null if the file has none
 */
public record CsvColumn(int number, @Nullable Cell header, List<Cell> cells) {
    private static final long MOST_BYTES = 256 << 20;
    private static final int LONGEST_HEADER = 64 << 10;
    private static final int NAMES_LISTED = 20;

    /**
     * How to find the column.
     *
     * @param column a name or a number from 1; null for the only one
     * @param delimiter null to take it from the first line
     */
    public record Choice(
            @Nullable String column,
            boolean hasHeader,
            @Nullable Character delimiter) {}

    /** Throws an exception whose message tells a user what is wrong with the file. */
    public static CsvColumn read(InputStream input, Choice choice) throws IOException {
        try (BufferedReader text = new BufferedReader(TextInput.of(bounded(input)))) {
            String start = peek(text);
            if (start.indexOf('\0') >= 0) {
                throw new CharacterCodingException();
            }
            CSVFormat format = CSVFormat.RFC4180
                    .builder()
                    .setDelimiter(choice.delimiter() != null ? choice.delimiter() : delimiterOf(start))
                    .setIgnoreSurroundingSpaces(true)
                    .get();
            try {
                return read(format.parse(text), choice);
            } catch (UncheckedIOException e) {
                throw e.getCause();
            }
        } catch (CharacterCodingException e) {
            throw new IOException(
                    "it is not text in UTF-8, or in UTF-16 with a byte order mark. Save it as CSV UTF-8", e);
        } catch (CSVException e) {
            throw new IOException("a quote is misplaced or not closed: " + e.getMessage(), e);
        }
    }

    String name() {
        return "column " + (header == null || header.text().isEmpty() ? number : header.quoted());
    }

    private static CsvColumn read(CSVParser parser, Choice choice) throws IOException {
        List<Cell> cells = new ArrayList<>();
        List<String> first = List.of();
        int index = 0;
        long nextLine = 1;
        for (CSVRecord row : parser) {
            long line = nextLine;
            nextLine = parser.getCurrentLineNumber() + 1;
            int filled = filled(row);
            if (filled == 0 || (line == 1 && row.get(0).equals("sep="))) {
                continue;
            }
            if (first.isEmpty()) {
                first = row.stream().map(String::strip).toList();
                index = indexOf(choice, first.subList(0, choice.hasHeader() ? filled : first.size()));
            }
            if (filled > first.size() || row.size() <= index) {
                throw new IOException(
                        "line %d has %s, but the first line has %d. Remove any title or footer, or give --delimiter"
                                .formatted(line, counted(row.size(), "field"), first.size()));
            }
            cells.add(new Cell(line, row.get(index)));
            if (cells.size() > Keys.MOST + (choice.hasHeader() ? 1 : 0)) {
                throw new IOException(
                        "it has more than " + count(Keys.MOST) + " rows. Take a sample, in the same order");
            }
        }
        Cell header = choice.hasHeader() && !cells.isEmpty() ? cells.remove(0) : null;
        if (cells.size() < Keys.FEWEST) {
            throw new IOException(
                    "it has " + counted(cells.size(), "row") + ", and at least " + Keys.FEWEST + " are needed");
        }
        return new CsvColumn(index + 1, header, cells);
    }

    /** The number of fields, without the blank ones at the end. */
    private static int filled(CSVRecord row) {
        int size = row.size();
        while (size > 0 && row.get(size - 1).isBlank()) {
            size--;
        }
        return size;
    }

    /** A name as it is written comes first, then one in another case, then a number. */
    private static int indexOf(Choice choice, List<String> first) throws IOException {
        String listed = first.stream().limit(NAMES_LISTED).map(Cell::quote).collect(joining(", "))
                + (first.size() > NAMES_LISTED ? ", ..." : "");
        if (choice.column() == null) {
            if (first.size() > 1) {
                throw new IOException(
                        "it has several columns, so choose one with --column. Its first line has " + listed);
            }
            return 0;
        }
        String wanted = choice.column().strip();
        List<String> names = choice.hasHeader() ? first : List.of();
        List<Integer> found = matches(names, names.contains(wanted) ? wanted::equals : wanted::equalsIgnoreCase);
        if (found.size() > 1) {
            throw new IOException("several columns are named " + Cell.quote(wanted)
                    + ". Give --column a number, such as " + (found.get(0) + 1));
        }
        if (found.size() == 1) {
            return found.get(0);
        }
        if (wanted.matches("[1-9]\\d{0,8}") && Integer.parseInt(wanted) <= first.size()) {
            return Integer.parseInt(wanted) - 1;
        }
        throw new IOException("it has no column " + Cell.quote(wanted) + ". Its first line"
                + (choice.hasHeader() ? ", which must be the header," : "") + " has " + listed);
    }

    private static List<Integer> matches(List<String> names, Predicate<String> test) {
        return IntStream.range(0, names.size())
                .filter(i -> test.test(names.get(i)))
                .boxed()
                .toList();
    }

    /** The one that the first line has most of, outside quotes. */
    private static char delimiterOf(String start) {
        String line = start.replaceAll("\"[^\"]*\"", "x")
                .lines()
                .filter(each -> !each.isBlank())
                .findFirst()
                .orElse("");
        return Stream.of(',', ';', '\t', '|')
                .max(comparingLong(
                        candidate -> line.chars().filter(c -> c == candidate).count()))
                .orElseThrow();
    }

    private static String peek(BufferedReader text) throws IOException {
        char[] start = new char[LONGEST_HEADER];
        text.mark(start.length + 1);
        int length = IOUtils.read(text, start);
        text.reset();
        return new String(start, 0, length);
    }

    private static InputStream bounded(InputStream input) throws IOException {
        return BoundedInputStream.builder()
                .setInputStream(input)
                .setMaxCount(MOST_BYTES + 1)
                .setOnMaxCount((most, read) -> {
                    throw new IOException(
                            "it is larger than " + (MOST_BYTES >> 20) + "MB. Export the key column alone");
                })
                .get();
    }
}
