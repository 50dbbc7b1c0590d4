package dev.cleave.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;

/** Reads the text resources of the planner's tests. */
final class Scripts {
    private Scripts() {}

    static String text(String name) {
        try (InputStream in = Scripts.class.getResourceAsStream(name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static List<String> statements(String name) {
        return Statements.parse(text(name), true).stream().map(Statement::text).toList();
    }
}
