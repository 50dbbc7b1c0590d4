package dev.cleave.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.node.AdminConnection;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.SQLException;
import java.util.regex.Pattern;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.output.TeeOutputStream;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;

/** Gives one PostgreSQL and a cluster the same tables, rows and indexes of TPC-H. */
final class TpchData {
    private TpchData() {}

    static void load(double scale, AdminConnection single, AdminConnection cleave) throws IOException, SQLException {
        run("tpch-tables.sql", single);
        run("tpch-tables.sql", cleave);
        run("tpch-sharding.sql", cleave);
        for (TpchTable<?> table : TpchTable.getTables()) {
            System.err.println("Loading " + table.getTableName());
            try (OutputStream both = new TeeOutputStream(copy(table, single), copy(table, cleave))) {
                for (TpchEntity row : table.createGenerator(scale, 1, 1)) {
                    // The generator also ends each line with the delimiter.
                    byte[] line = row.toLine().getBytes(UTF_8);
                    line[line.length - 1] = '\n';
                    both.write(line);
                }
            }
        }
        System.err.println("Indexing");
        run("tpch-indexes.sql", single);
        run("tpch-indexes.sql", cleave);
    }

    private static OutputStream copy(TpchTable<?> table, AdminConnection connection) throws SQLException {
        return new PGCopyOutputStream(
                connection.jdbc().unwrap(PGConnection.class),
                "COPY " + table.getTableName() + " FROM STDIN (DELIMITER '|')");
    }

    private static void run(String script, AdminConnection connection) throws IOException {
        String text = IOUtils.toString(TpchData.class.getResource(script), UTF_8);
        Pattern.compile(";\n").splitAsStream(text).forEach(connection::run);
    }
}
