package dev.cleave.execute.copy;

import dev.cleave.node.NodeSql;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Statement.Option;
import dev.cleave.wire.Encoding;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The options of a COPY, with their defaults. It accepts anything: home judges the options before any row is read. */
record Dialect(Format format, byte delimiter, byte quote, byte escape, String nullMarker, Map<String, Option> options) {
    enum Format {
        TEXT,
        CSV,
        BINARY
    }

    static Dialect of(List<Option> list) {
        Map<String, Option> options =
                list.stream().collect(Collectors.toMap(Option::name, option -> option, (first, second) -> first));
        Format format =
                switch (value(options, "format", "text")) {
                    case "csv" -> Format.CSV;
                    case "binary" -> Format.BINARY;
                    default -> Format.TEXT;
                };
        boolean csv = format == Format.CSV;
        byte quote = character(options, "quote", (byte) '"');
        return new Dialect(
                format,
                character(options, "delimiter", (byte) (csv ? ',' : '\t')),
                quote,
                character(options, "escape", quote),
                value(options, "null", csv ? "" : "\\N"),
                options);
    }

    private static String value(Map<String, Option> options, String name, String otherwise) {
        Option option = options.get(name);
        return option == null || option.values().isEmpty() ? otherwise : String.join(".", option.values());
    }

    private static byte character(Map<String, Option> options, String name, byte otherwise) {
        String value = value(options, name, "");
        return value.isEmpty() ? otherwise : (byte) value.charAt(0);
    }

    boolean isCsv() {
        return format == Format.CSV;
    }

    boolean isBinary() {
        return format == Format.BINARY;
    }

    /** Whether the data starts with a line of column names. */
    boolean hasHeaderLine() {
        return options.containsKey("header")
                && !List.of("false", "off", "0").contains(Lexer.fold(value(options, "header", "on")));
    }

    @Nullable
    String optional(String name) {
        return options.containsKey(name) ? value(options, name, "") : null;
    }

    /** That of the text in the data. Home knows all the names that an encoding goes by. */
    Encoding encoding(Encoding ofClient, NodeSql home) {
        String given = optional("encoding");
        String name = given == null || isBinary()
                ? null
                : home.value("SELECT pg_catalog.pg_encoding_to_char(pg_catalog.pg_char_to_encoding("
                        + Quote.literal(given) + "))");
        return name == null || name.isEmpty() ? ofClient : Encoding.named(name);
    }

    /** Whether an option such as FORCE_NULL applies to the column. */
    boolean forces(String name, String column) {
        Option option = options.get(name);
        return option != null && (option.all() || option.values().contains(column));
    }
}
