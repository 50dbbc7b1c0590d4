package dev.cleave.execute;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.execute.rows.Rows;
import dev.cleave.model.Cluster;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Formats;
import dev.cleave.wire.Values;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** SQL's PREPARE, EXECUTE and DEALLOCATE, turned into the statements and portals of the protocol. */
final class SqlPrepare {
    private static final int[] NO_TYPES = {};

    private final Context context;
    private final RoutedStatements routed;

    SqlPrepare(Context context, RoutedStatements routed) {
        this.context = context;
        this.routed = routed;
    }

    String prepare(Statement.Prepare prepare) {
        List<String> names = prepare.typeTexts();
        int[] types = names.isEmpty()
                ? NO_TYPES
                : context.describer()
                        .describe(
                                context.view().get(),
                                select(IntStream.range(0, names.size())
                                        .mapToObj(index -> "$" + (index + 1) + "::" + names.get(index))
                                        .toList()),
                                NO_TYPES)
                        .parameters();
        Prepared prepared = context.prepare(prepare.inner(), types);
        prepared.checkStrings();
        prepared.promise(context.describer().describe(context.resolve(prepared)));
        context.statements().add(prepare.name(), prepared);
        return "PREPARE";
    }

    String deallocate(Statement.Deallocate deallocate) {
        if (deallocate.name() == null) {
            context.statements().removeAllNamed();
            return "DEALLOCATE ALL";
        }
        context.statements().get(deallocate.name());
        context.statements().remove(deallocate.name());
        return "DEALLOCATE";
    }

    /** A portal of the prepared statement, whose values a node has computed from the arguments. */
    Portal bind(Statement.Execute execute, Portal outer) {
        Prepared target = context.statements().get(execute.name());
        int[] types = Objects.requireNonNull(target.promised()).parameters();
        if (types.length > 0 && types.length != execute.argumentTexts().size()) {
            throw new SqlError(
                    SqlState.SYNTAX_ERROR,
                    "wrong number of parameters for prepared statement \"" + execute.name() + '"');
        }
        Values values = types.length == 0 ? Values.NONE : evaluate(execute.argumentTexts(), types, outer);
        return outer.standingFor(target, values);
    }

    private Values evaluate(List<String> arguments, int[] types, Portal outer) {
        String typeNames = select(Arrays.stream(types)
                .mapToObj(type -> "pg_catalog.format_type(" + Integer.toUnsignedString(type) + ", -1)")
                .toList());
        List<@Nullable String> names = context.view()
                .onOwnConnection(Cluster.HOME, home -> home.rows(typeNames).get(0));
        String casts = select(IntStream.range(0, types.length)
                .mapToObj(index -> "CAST((" + arguments.get(index) + ") AS " + names.get(index) + ")")
                .toList());
        Statement query = Statements.parse(casts, context.session().standardConformingStrings())
                .get(0);
        Portal portal = new Portal(context.prepare(query, NO_TYPES), Values.NONE, Formats.BINARY, outer.transaction);
        try {
            Rows rows = routed.open(portal, new Request(Request.Form.SCRIPT, 0, false));
            byte[] row = Objects.requireNonNull(rows.next());
            rows.drain();
            return Values.NONE.thenBinary(DataRow.values(row));
        } catch (SqlError error) {
            throw error.with(SqlError.POSITION, null);
        }
    }

    private static String select(List<String> items) {
        return items.stream().collect(Collectors.joining(", ", "SELECT ", ""));
    }
}
