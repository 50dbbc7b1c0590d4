package dev.cleave.plan.index;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.GlobalIndex;
import dev.cleave.model.Relation.Event;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.plan.Plan;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Insertion;
import dev.cleave.plan.keys.Scan;
import dev.cleave.plan.reach.BesideRow;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.sql.Expr;
import dev.cleave.sql.Write;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sends each row of an INSERT ... ON CONFLICT to the node that has the row it conflicts with, where the table's own index
 * does the rest. If that row has gone meanwhile, the new one is carried to its owner. If one has come meanwhile, the entries
 * clash and the statement runs again.
 */
public final class Conflicts {
    /** The entry that one row would have in one index. */
    private record Proposal(int row, long token, String packed) {}

    /** Equal for the rows that have equal values in one index. */
    private record Value(int call, int first) {}

    private final Analysis analysis;
    private final Insertion insertion;
    private final Scan scan;
    private final List<GlobalIndex> arbiters;

    public Conflicts(Analysis analysis, Insertion insertion) {
        this.analysis = analysis;
        this.insertion = insertion;
        this.scan = requireNonNull(insertion.target().scan());
        this.arbiters = insertion.target().arbiters();
    }

    /**
     * Plans the reading of the indexes, and then the rest.
     *
     * @param rows each ends with what {@code cleave.index_<id>_proposal} gives for each arbiter
     * @param owners of the rows' keys
     * @param insert plans the statement, given each row's node
     */
    public Plan plan(List<List<@Nullable String>> rows, List<String> owners, Function<List<String>, Plan> insert) {
        Cluster cluster = analysis.context.cluster();
        List<Plan.Consult.Call> calls = new ArrayList<>();
        List<List<Proposal>> asked = new ArrayList<>();
        for (int i = 0; i < arbiters.size(); i++) {
            String routine = arbiters.get(i).routine("holders");
            proposals(rows, arbiters.size() - i).stream()
                    .collect(groupingBy(each -> Entries.ownerOf(each.token(), cluster), TreeMap::new, toList()))
                    .forEach((node, batch) -> {
                        asked.add(batch);
                        calls.add(new Plan.Consult.Call(
                                node,
                                routine,
                                batch.stream().map(Proposal::packed).collect(joining(","))));
                    });
        }
        String title = arbiters.stream()
                .map(GlobalIndex::name)
                .collect(joining(", ", "Find conflicting rows in global index ", ""));
        return new Plan.Retry(
                new Plan.Evaluate(
                        new Plan.Consult(title, calls), answers -> insert.apply(nodes(owners, asked, answers)), true),
                this::explain);
    }

    private static List<Proposal> proposals(List<List<@Nullable String>> rows, int fromEnd) {
        List<Proposal> proposals = new ArrayList<>();
        for (int row = 0; row < rows.size(); row++) {
            String text = rows.get(row).get(rows.get(row).size() - fromEnd);
            if (text != null) {
                int space = text.indexOf(' ');
                proposals.add(new Proposal(row, Long.parseLong(text.substring(0, space)), text.substring(space + 1)));
            }
        }
        return proposals;
    }

    /** A row goes where one of its values is held, or where an earlier row of the statement is to take it. */
    private List<String> nodes(List<String> owners, List<List<Proposal>> asked, List<List<@Nullable String>> answers) {
        Placement placement = scan.sharding.keyspace().placement();
        List<List<Value>> valuesOfRow =
                owners.stream().<List<Value>>map(owner -> new ArrayList<>()).toList();
        Map<Value, String> held = new HashMap<>();
        int next = 0;
        for (int call = 0; call < asked.size(); call++) {
            for (Proposal proposal : asked.get(call)) {
                List<@Nullable String> answer = answers.get(next++);
                Value value = new Value(call, Integer.parseInt(requireNonNull(answer.get(0))));
                valuesOfRow.get(proposal.row()).add(value);
                String holder = answer.get(1);
                if (holder != null) {
                    held.put(value, placement.ownerOf(Position.ofHex(holder)));
                }
            }
        }
        List<String> nodes = new ArrayList<>();
        for (int row = 0; row < owners.size(); row++) {
            String owner = owners.get(row);
            List<String> holders = valuesOfRow.get(row).stream()
                    .filter(held::containsKey)
                    .map(value -> requireNonNull(held.get(value)))
                    .toList();
            if (holders.isEmpty()) {
                valuesOfRow.get(row).forEach(value -> held.put(value, owner));
            }
            nodes.add(holders.isEmpty() || holders.contains(owner) ? owner : holders.get(0));
        }
        return nodes;
    }

    /** What a duplicate means if the indexes say the same as before; null if it can only have been a race. */
    private @Nullable SqlError explain(SqlError duplicate) {
        GlobalIndex broken = arbiters.stream()
                .filter(index -> index.name().equals(duplicate.field(SqlError.CONSTRAINT)))
                .findFirst()
                .orElse(null);
        if (broken == null) {
            return duplicate;
        }
        List<String> columns = broken.inputs().stream()
                .filter(name -> broken.parts().stream().anyMatch(part -> name.equals(part.column()))
                        || scan.sharding.columns().stream()
                                .noneMatch(key -> key.name().equals(name)))
                .toList();
        if (BesideRow.mayAssign(scan.table, columns, List.of(Event.INSERT), analysis.context)) {
            return SqlError.refusal(
                    "ON CONFLICT cannot find the row in " + Footprint.the("unique index", broken.name())
                            + " that conflicts with a value which a trigger has set",
                    "Give the value in the statement as the trigger would store it.");
        }
        List<Write.Assignment> set =
                requireNonNull(insertion.syntax().onConflict()).set().items();
        boolean updatesValue = set.stream().anyMatch(assignment -> changesAny(assignment, columns))
                || (!set.isEmpty()
                        && BesideRow.mayAssign(scan.table, columns, List.of(Event.UPDATE), analysis.context));
        return updatesValue ? duplicate : null;
    }

    private boolean changesAny(Write.Assignment assignment, List<String> columns) {
        return assignment.targets().stream()
                .map(Write.Target::column)
                .filter(name -> !(assignment.value() instanceof Expr.Column given
                        && given.names().equals(List.of("excluded", name))))
                .map(name -> insertion.target().field(name).origin())
                .anyMatch(column -> column == null || columns.contains(column.name()));
    }
}
