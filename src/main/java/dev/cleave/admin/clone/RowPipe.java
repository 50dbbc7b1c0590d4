package dev.cleave.admin.clone;

import static java.util.stream.Collectors.joining;

import dev.cleave.node.AdminConnection;
import dev.cleave.sql.Quote;
import java.sql.SQLException;
import java.util.List;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/** Streams the rows of tables from one node to another, holding one row at a time. */
final class RowPipe {
    private final AdminConnection source;
    private final AdminConnection target;

    RowPipe(AdminConnection source, AdminConnection target) {
        this.source = source;
        this.target = target;
    }

    void copy(List<String> qualifiedTables) {
        String wanted = qualifiedTables.stream().map(Quote::literal).collect(joining(", "));
        String query = "WITH RECURSIVE wanted(id) AS (SELECT unnest(ARRAY[" + wanted + "]::regclass[])),\n";
        for (List<String> table : Settings.read(source, query + Script.named("rows"))) {
            try {
                pipe(table.get(0), table.get(1));
            } catch (SQLException e) {
                throw Cloner.failure("the rows of " + table.get(0), AdminConnection.error(e));
            }
        }
    }

    private void pipe(String tableAndColumns, String format) throws SQLException {
        PGConnection from = source.jdbc().unwrap(PGConnection.class);
        PGConnection to = target.jdbc().unwrap(PGConnection.class);
        CopyIn in = to.getCopyAPI().copyIn("COPY %s FROM STDIN (FORMAT %s)".formatted(tableAndColumns, format));
        try (Ending unusedIn = () -> abandon(in)) {
            CopyOut out = from.getCopyAPI().copyOut("COPY %s TO STDOUT (FORMAT %s)".formatted(tableAndColumns, format));
            try (Ending unusedOut = () -> abandon(out, from)) {
                for (byte[] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
                    in.writeToCopy(row, 0, row.length);
                }
            }
            in.endCopy();
        }
    }

    private static void abandon(CopyIn copy) throws SQLException {
        if (copy.isActive()) {
            copy.cancelCopy();
        }
    }

    /** The driver's cancelCopy would leave the rows that are on their way to be read as the next query's answer. */
    private static void abandon(CopyOut copy, PGConnection connection) throws SQLException {
        if (copy.isActive()) {
            connection.cancelQuery();
            while (copy.isActive()) {
                copy.readFromCopy();
            }
        }
    }

    /** Takes a connection out of a COPY that failed on the other one, so that the caller can roll back. */
    private interface Ending extends AutoCloseable {
        @Override
        void close() throws SQLException;
    }
}
