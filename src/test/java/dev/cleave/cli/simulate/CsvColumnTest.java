package dev.cleave.cli.simulate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.cleave.partition.KeyType;
import dev.cleave.partition.KeyValue;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CsvColumnTest {
    private static final String ROWS =
            IntStream.range(0, 12).mapToObj(id -> "Zoë," + id + "\n").collect(joining());
    private static final String CLEAN = "name,id\n" + ROWS;
    private static final List<KeyValue> IDS =
            IntStream.range(0, 12).<KeyValue>mapToObj(KeyValue.Whole::new).toList();

    static Stream<byte[]> savedInOtherWays() {
        Stream<String> texts = Stream.of(
                CLEAN.strip(),
                "\uFEFF" + CLEAN,
                CLEAN.replace("\n", "\r\n"),
                CLEAN.replace("\n", "\r"),
                CLEAN.replace(',', ';').replace("Zoë", "1,5"),
                "sep=;\n" + CLEAN.replace(',', ';'),
                CLEAN.replace(',', '\t'),
                CLEAN.replace(",", " , "),
                CLEAN.replace("id", "\" ID \""),
                CLEAN.replaceAll("[^,\n]+", "\"$0\""),
                CLEAN.replace("name", "\"a;b;c\"").replace("Zoë", "\"two,\n\"\"lines\"\"\""),
                CLEAN.replace("\n", ",,\n"),
                "\n" + CLEAN.replace("\n", "\n\n,\n  \n"));
        return Stream.concat(
                texts.map(text -> text.getBytes(UTF_8)),
                Stream.of(CLEAN.getBytes(UTF_16), ("\uFEFF" + CLEAN).getBytes(UTF_16LE)));
    }

    @ParameterizedTest
    @MethodSource("savedInOtherWays")
    void givesTheSameKeys(byte[] file) throws IOException {
        assertThat(keys(file, "id", true).values()).isEqualTo(IDS);
        assertThat(keys(file, "2", true).values()).isEqualTo(IDS);
    }

    @Test
    void readsAFileWithoutHeader() throws IOException {
        assertThat(keys(ROWS.getBytes(UTF_8), "2", false).values()).isEqualTo(IDS);
    }

    @Test
    void anEmptyCellIsNull() throws IOException {
        Keys keys = keys(CLEAN + "Ann,\n", "id");

        assertThat(keys.values()).endsWith(KeyValue.NULL);
        assertThat(keys.source()).isEqualTo("column 'id', as bigint; NULL for 1 empty cell, from line 14");
    }

    @ParameterizedTest
    @CsvSource({
        "-7, INT8",
        "123E4567-e89b-12d3-a456-426614174000, UUID",
        "2026-03-01, DATE",
        "2026-03-01 12:00:00, TIMESTAMP",
        "2026-03-01T12:00:00Z, TIMESTAMPTZ",
        "user:42, TEXT"
    })
    void infersTheType(String value, KeyType type) throws IOException {
        Keys keys = keys("key\n" + (value + "\n").repeat(10), null);

        assertThat(keys.type()).isEqualTo(type);
        assertThat(keys.values()).hasSize(10).containsOnly(type.readText(value));
    }

    @Test
    void namesWhatIsWrong() {
        assertRefused(CLEAN, null, "choose one with --column. Its first line has 'name', 'id'");
        assertRefused(CLEAN, "3", "no column '3'");
        assertRefused(CLEAN.replace("name", "id"), "id", "several columns are named 'id'");
        assertRefused(ROWS, "2", "line 1 has '0', which is a key and no header");
        assertRefused("Customers\n" + CLEAN, "1", "line 2 has 2 fields, but the first line has 1");
        assertRefused(CLEAN + "\n\"a\nb\",1\nTotal,n/a\n", "id", "line 17 has 'n/a', which is not a bigint");
        assertRefused(CLEAN + "\"Ann,3\n", "id", "a quote is misplaced or not closed");
        assertRefused("day\n" + "01/02/2026\n".repeat(10), null, "line 2 has '01/02/2026', which looks like");
        assertRefused("id\n1\n", null, "it has 1 row, and at least 10 are needed");
        assertRefused("id\n" + "1\n".repeat(Keys.MOST + 1), null, "more than 2,000,000 rows");
    }

    @Test
    void guessesNoEncoding() {
        for (byte[] file : List.of(CLEAN.getBytes(ISO_8859_1), "id\n1\n".getBytes(UTF_16LE))) {
            assertThatIOException().isThrownBy(() -> keys(file, "id", true)).withMessageContaining("not text in UTF-8");
        }
    }

    private static void assertRefused(String file, String column, String cause) {
        assertThatIOException().isThrownBy(() -> keys(file, column)).withMessageContaining(cause);
    }

    private static Keys keys(String file, String column) throws IOException {
        return keys(file.getBytes(UTF_8), column, true);
    }

    private static Keys keys(byte[] file, String column, boolean header) throws IOException {
        CsvColumn cells = CsvColumn.read(new ByteArrayInputStream(file), new CsvColumn.Choice(column, header, null));
        return ColumnType.infer(cells).keysOf(cells);
    }
}
