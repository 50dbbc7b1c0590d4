package dev.cleave.catalog;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.NodeSql;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Which node of which cluster a database is. */
public record Identity(String cluster, String node, Secret secret) {
    /** The version of the tables and routines in schema {@code cleave}. */
    static final int FORMAT = 1;

    /** Empty for a database without Cleave. Needs a superuser. */
    public static Optional<Identity> of(NodeSql database) {
        if (database.value("SELECT pg_catalog.to_regnamespace('cleave')") == null) {
            return Optional.empty();
        }
        requireKnownFormat(database);
        List<@Nullable String> row =
                database.rows("SELECT id, node, secret FROM cleave.cluster").get(0);
        return Optional.of(new Identity(
                requireNonNull(row.get(0)), requireNonNull(row.get(1)), new Secret(requireNonNull(row.get(2)))));
    }

    private static void requireKnownFormat(NodeSql database) {
        String format = database.value("SELECT pg_catalog.to_regclass('cleave.cluster')") == null
                ? null
                : database.value("SELECT pg_catalog.to_json(c) ->> 'format' FROM cleave.cluster c");
        if (format == null || !format.matches("\\d{1,9}")) {
            throw new SqlError(
                            SqlState.NOT_IN_PREREQUISITE_STATE,
                            "cleave: the database has a schema \"cleave\" that is not Cleave's catalog")
                    .withHint("Rename that schema.");
        }
        if (Integer.parseInt(format) != FORMAT) {
            throw new SqlError(
                            SqlState.NOT_IN_PREREQUISITE_STATE,
                            "cleave: the catalog has format %s, and this router reads format %d"
                                    .formatted(format, FORMAT))
                    .withHint("Run a newer version of Cleave.");
        }
    }
}
