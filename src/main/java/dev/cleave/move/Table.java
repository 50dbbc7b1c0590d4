package dev.cleave.move;

import static dev.cleave.sql.Quote.literal;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cleave.catalog.Packed;
import dev.cleave.node.NodeSql;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A table that stores rows, so never the parent of native partitions. All names are quoted, and in SQL the table is
 * called {@code r}.
 *
 * @param oid on the node that described it; all else but the version is the same on every node
 * @param position the expression of a row's position
 * @param fields all the columns of {@code r}, with commas between
 * @param indexed the columns by which an index finds rows: see {@code cleave.row_key}
 * @param hasKey whether they tell each row from all others
 * @param contested whether a unique index lacks the shard key, so that its strays can collide with other rows
 * @param version changes with that index, and with the enums and composite types of the columns
 * @param obstacle why its rows cannot move
 */
record Table(
        long oid,
        Freight freight,
        String position,
        String fields,
        List<Indexed> indexed,
        boolean hasKey,
        boolean contested,
        String version,
        @Nullable String obstacle) {
    /** Without a key, an identity starts with the row's position and digest. */
    private static final int POSITION = 0;

    private static final int DIGEST = 1;
    private static final int INDEXED = 2;

    record Indexed(String name, String type, String operator) {
        /** A constant and not a cast from text, which the type's owner could have defined. */
        String constant(@Nullable String value) {
            return literal(value) + "::" + type;
        }

        String matches(String other) {
            return "r.%s::%s %s %s".formatted(name, type, operator, other);
        }
    }

    static List<Table> describe(NodeSql node, String keyspace) {
        return Packed.read(
                node.value("SELECT cleave.describe_tables(%s)".formatted(literal(keyspace))), new TypeReference<>() {});
    }

    String name() {
        return freight.table();
    }

    String rowDigest() {
        return "cleave.row_digest(format('%%s', ROW(%s)))".formatted(fields);
    }

    /** How many parts a row's identity has in the log. */
    int identityLength() {
        return indexed.size() + (hasKey ? 0 : INDEXED);
    }

    /** The condition that picks the rows with these identities, through the index if there is one. */
    String rowsWith(String door, List<List<@Nullable String>> identities) {
        if (hasKey) {
            return "r.ctid = ANY (ARRAY(%s))".formatted(lookUp(door, identities));
        }
        // CASE, so that only the rows with one of the positions are printed.
        String same = "CASE WHEN encode(%s, 'hex') = ANY (%s::text[]) THEN %s = ANY (%s::text[]) END"
                .formatted(position, array(identities, POSITION), rowDigest(), array(identities, DIGEST));
        if (indexed.isEmpty()) {
            return same;
        }
        List<List<@Nullable String>> values = identities.stream()
                .<List<@Nullable String>>map(identity -> identity.subList(INDEXED, INDEXED + 1))
                .distinct()
                .toList();
        // The column may be a composite, for which "IS NULL" would ask about its fields.
        String nulls = values.stream().anyMatch(value -> value.get(0) == null)
                ? " UNION ALL SELECT ctid FROM %s r WHERE r.%s IS NOT DISTINCT FROM NULL"
                        .formatted(door, indexed.get(0).name())
                : "";
        return "r.ctid = ANY (ARRAY(%s%s)) AND %s".formatted(lookUp(door, values), nulls, same);
    }

    /** OFFSET leaves the planner no choice but one look-up for each value, whatever its statistics say. */
    private String lookUp(String door, List<List<@Nullable String>> values) {
        String rows = values.stream()
                .map(parts -> IntStream.range(0, indexed.size())
                        .mapToObj(i -> indexed.get(i).constant(parts.get(i)))
                        .collect(joining(", ", "(", ")")))
                .collect(joining(", "));
        String matches = IntStream.range(0, indexed.size())
                .mapToObj(i -> indexed.get(i).matches("k.column" + (i + 1)))
                .collect(joining(" AND "));
        return "SELECT place FROM (VALUES %s) k, LATERAL (SELECT ctid FROM %s r WHERE %s OFFSET 0) found (place)"
                .formatted(rows, door, matches);
    }

    private static String array(List<List<@Nullable String>> identities, int part) {
        return literal(identities.stream()
                .map(identity -> Objects.requireNonNull(identity.get(part)))
                .collect(joining(",", "{", "}")));
    }
}
