package dev.cleave.execute.explain;

import static java.util.Objects.requireNonNull;

import dev.cleave.execute.rows.Rows;
import dev.cleave.plan.Plan.Task;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Encoding;
import dev.cleave.wire.RowDescription;
import java.util.ArrayList;
import java.util.List;

/** PostgreSQL's own EXPLAIN of one task. In any format but text it is a single row. */
public record NodePlan(Task task, RowDescription columns, List<String> rows) {
    public static NodePlan read(Task task, Rows answer, Encoding encoding) {
        List<String> rows = new ArrayList<>();
        answer.forEach(
                row -> rows.add(requireNonNull(DataRow.texts(row, encoding).get(0))));
        return new NodePlan(task, requireNonNull(answer.columns()), rows);
    }

    /** False for a call, which a plan may have among its tasks. */
    public static boolean canExplain(Task task) {
        return Statements.parse(task.sql(), true).stream()
                .noneMatch(statement -> statement instanceof Statement.Call || statement instanceof Statement.Do);
    }
}
