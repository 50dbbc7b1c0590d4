package dev.cleave.plan;

import dev.cleave.model.Keyspace;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * How a table's rows are shared out, so that each node gets only those that can match its own.
 *
 * @param key the table's columns that play the part of the keyspace's key
 * @param positionSql the position of a row
 */
record Dealing(Keyspace keyspace, List<Field> key, String positionSql) {
    /** For a table that is joined to the whole key of a scan that stays; otherwise null. */
    static @Nullable Dealing toKeyOf(Reference table, Predicate<Scan> stays) {
        for (Match match : table.matches) {
            for (KeyColumn column : match.other().keyOf()) {
                List<Field> key = stays.test(column.scan()) ? matching(table, column) : List.of();
                if (key.size() == column.scan().sharding.width()) {
                    Keyspace keyspace = column.scan().sharding.keyspace();
                    return new Dealing(
                            keyspace,
                            key,
                            keyspace.positionIfAnySql(
                                    key.stream().map(table::qualified).toList()));
                }
            }
        }
        return null;
    }

    /** The table's columns that equal those of the key which this column is part of, as far as it has them. */
    private static List<Field> matching(Reference table, KeyColumn part) {
        List<Field> key = new ArrayList<>();
        for (int i = 0; i < part.scan().sharding.width(); i++) {
            int index = i;
            table.matches.stream()
                    .filter(match -> !key.contains(match.own()))
                    .filter(match -> match.other().keyOf().stream()
                            .anyMatch(other ->
                                    other.is(part.scan(), index) && other.row().equals(part.row())))
                    .findFirst()
                    .ifPresent(match -> key.add(match.own()));
        }
        return key;
    }
}
