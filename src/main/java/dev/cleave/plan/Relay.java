package dev.cleave.plan;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Column;
import dev.cleave.partition.KeyValue;
import dev.cleave.sql.Quote;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Plans an INSERT whose keys the router cannot read, or whose values the owning nodes cannot compute. Those values are
 * computed first, as a read, with each row's key as it will be stored. They then go to their nodes as constants.
 */
final class Relay {
    private final Analysis analysis;
    private final Insertion insertion;
    private final Write.Insert insert;
    private final Bindings bindings;
    private final Sharding sharding;
    private final String text;
    private final RelayedColumns columns;
    private final List<Field> relayed;

    Relay(Analysis analysis, Insertion insertion, Bindings bindings) {
        this.analysis = analysis;
        this.insertion = insertion;
        this.insert = insertion.syntax();
        this.bindings = bindings;
        this.sharding = requireNonNull(insertion.target().scan()).sharding;
        this.text = analysis.statement.text;
        this.columns = new RelayedColumns(analysis, insertion);
        this.relayed = columns.all();
    }

    Plan plan() {
        if (!insertion.aligned()) {
            return withColumnList();
        }
        columns.checkForm();
        Analysis source = analysis.derive(columns.sourceSql());
        Plan values = new Routed(source, given -> Gather.plan(source, given)).plan(bindings);
        return new Plan.Evaluate(values, rows -> insertion.hasQuery() ? asArrays(rows) : asCells(rows));
    }

    /** Asks home how many columns the query has, and plans the same INSERT with a list of that many. */
    private Plan withColumnList() {
        return new Plan.Evaluate(new Plan.Task(Cluster.HOME, columns.widthSql()), rows -> {
            Splice sql = new Splice(text);
            int width = Integer.parseInt(requireNonNull(rows.get(0).get(0)));
            insertion.listColumns(sql, insertion.target().fields().subList(0, width));
            Analysis listed = analysis.derive(sql.apply());
            return Strategies.of(listed, requireNonNull(listed.insertion).syntax())
                    .plan(bindings);
        });
    }

    private String nodeOf(List<@Nullable String> row) {
        List<KeyValue> key = IntStream.range(0, sharding.width())
                .mapToObj(column -> sharding.family(column).readHex(row.get(column)))
                .toList();
        return RowSplit.nodeOf(key, sharding);
    }

    /** Writes the values into the statement's own VALUES list. */
    private Plan asCells(List<List<@Nullable String>> rows) {
        Splice sql = new Splice(text);
        int given = (int) relayed.stream().filter(insertion.given()::contains).count();
        for (int c = 0; c < given; c++) {
            int index = insertion.given().indexOf(relayed.get(c));
            for (int r = 0; r < rows.size(); r++) {
                sql.replace(
                        insertion.rows().get(r).fields().get(index).span(),
                        Quote.literal(rows.get(r).get(sharding.width() + c)));
            }
        }
        insertion.addColumns(
                sql,
                relayed.subList(given, relayed.size()),
                r -> rows.get(r).stream()
                        .skip((long) sharding.width() + given)
                        .map(Quote::literal)
                        .toList());
        return RowSplit.plan(derive(sql), rows.stream().map(this::nodeOf).toList(), bindings);
    }

    /** Gives each node its rows as an array a column, which PostgreSQL reads in far less memory than a VALUES list. */
    private Plan asArrays(List<List<@Nullable String>> rows) {
        Map<String, List<List<@Nullable String>>> rowsOfNode =
                rows.stream().collect(Collectors.groupingBy(this::nodeOf));
        List<String> nodes =
                rows.isEmpty() ? List.of(Cluster.HOME) : RowSplit.inClusterOrder(analysis, rowsOfNode.keySet());
        List<Plan.Task> tasks = new ArrayList<>();
        for (String node : nodes) {
            Splice sql = new Splice(text);
            insertion.listColumns(sql, relayed);
            sql.replace(insert.sourceSpan(), columns.unnest(rowsOfNode.getOrDefault(node, List.of())));
            Analysis share = derive(sql);
            RowSplit.requireRunsOn(share, nodes);
            tasks.add(new Plan.Task(node, share.edit(bindings).apply()));
        }
        return insert.returning().isPresent() && tasks.size() > 1
                ? new Plan.Interleave(
                        tasks,
                        rows.stream().map(row -> nodes.indexOf(nodeOf(row))).toList())
                : new Plan.Scatter(tasks);
    }

    private Analysis derive(Splice sql) {
        boolean drewIdentity = relayed.stream()
                .anyMatch(column ->
                        column.origin() != null && column.origin().generation() == Column.Generation.IDENTITY_ALWAYS);
        if (drewIdentity && insert.overriding() == Write.Overriding.NONE) {
            sql.insert(insert.sourceSpan().start(), " OVERRIDING SYSTEM VALUE ");
        }
        Analysis derived = analysis.derive(sql.apply());
        if (derived.footprint.flags.contains(Effect.READS_CURRVAL) && !analysis.footprint.drawnSequences.isEmpty()) {
            throw SqlError.refusal(
                    "RETURNING and ON CONFLICT cannot read currval or lastval of a key that the statement draws",
                    "Return the column itself.");
        }
        return derived;
    }
}
