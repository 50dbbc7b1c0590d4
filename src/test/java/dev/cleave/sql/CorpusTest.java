package dev.cleave.sql;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** CLEAVE_CORPUS names a file with one object a line: a valid statement in "sql", and its relations in "tables". */
@EnabledIfEnvironmentVariable(named = "CLEAVE_CORPUS", matches = ".+")
class CorpusTest {
    @Test
    void parsesEveryStatementAndFindsExactlyItsTables() throws IOException {
        ObjectMapper json = new ObjectMapper();
        List<String> lines = Files.readAllLines(Path.of(System.getenv("CLEAVE_CORPUS")));
        List<String> failures = new ArrayList<>();
        for (String line : lines) {
            JsonNode entry = json.readTree(line);
            Set<String> expected = new TreeSet<>();
            entry.get("tables").forEach(table -> expected.add(table.asText()));
            Statement statement = Trees.statement(entry.get("sql").asText());
            String found = statement instanceof Statement.Unparsed unparsed
                    ? unparsed.reason()
                    : tables(statement).toString();
            if (!found.equals(expected.toString())) {
                failures.add(found + " in " + line);
            }
        }
        assertThat(lines).isNotEmpty();
        assertThat(failures).isEmpty();
    }

    private static Set<String> tables(Statement statement) {
        Set<String> names = new TreeSet<>();
        Query tree;
        if (statement instanceof Statement.CreateAs into) {
            names.add(into.name().toString());
            tree = into.query();
        } else {
            tree = ((Statement.Dml) statement).tree();
        }
        Trees.assertSpansNest(tree, statement.text());
        Relations.of(tree).forEach(table -> names.add(table.name().toString()));
        return names;
    }
}
