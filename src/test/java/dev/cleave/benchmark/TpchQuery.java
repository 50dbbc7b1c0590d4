package dev.cleave.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.node.AdminConnection;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.IOUtils;

/**
 * One of the 22 queries, as the generator's jar has it.
 *
 * @param setUp the statements that come before it, such as the view of query 15
 */
record TpchQuery(List<String> setUp, String sql) {
    private static final Pattern ORDER_BY = Pattern.compile("ORDER BY([^()]*?)(LIMIT \\d+)?\\s*$");
    private static final Pattern SORT_KEY = Pattern.compile("[a-z_]+");

    /** Two results are the same if they have the same rows, and order them alike but for ties. */
    record Result(List<String> sortedRows, List<String> sortKeys) {}

    record Run(Result result, double millis) {}

    static TpchQuery number(int number) throws IOException {
        String text = IOUtils.toString(TpchTable.class.getResource("queries/q" + number + ".sql"), UTF_8);
        List<String> statements = Pattern.compile(";")
                .splitAsStream(text.replaceAll("--.*", "").strip())
                .toList();
        int last = statements.size() - 1;
        return new TpchQuery(statements.subList(0, last), statements.get(last).strip());
    }

    Run run(AdminConnection connection) throws SQLException {
        try (Statement statement = connection.jdbc().createStatement()) {
            long start = System.nanoTime();
            ResultSet rows = statement.executeQuery(sql);
            double millis = (System.nanoTime() - start) / 1e6;
            return new Run(read(rows), millis);
        }
    }

    private Result read(ResultSet rows) throws SQLException {
        Matcher order = ORDER_BY.matcher(sql);
        List<String> keyNames = SORT_KEY.matcher(order.find() ? order.group(1) : "")
                .results()
                .map(name -> name.group())
                .toList();
        List<String> lines = new ArrayList<>();
        List<String> keys = new ArrayList<>();
        while (rows.next()) {
            List<String> values = new ArrayList<>();
            for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                values.add(rows.getString(column));
            }
            lines.add(String.join("|", values));
            for (String name : keyNames) {
                keys.add(rows.getString(name));
            }
        }
        return new Result(lines.stream().sorted().toList(), keys);
    }
}
