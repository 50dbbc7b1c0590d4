package dev.cleave.execute;

import dev.cleave.execute.rows.Rows;
import dev.cleave.execute.ship.Shipment;
import dev.cleave.execute.ship.Shipments;
import dev.cleave.model.Cluster;
import dev.cleave.plan.Plan;
import dev.cleave.plan.Plan.Task;
import dev.cleave.sql.Lexer;
import dev.cleave.sql.Token;
import dev.cleave.transaction.Use;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/**
 * Runs the inputs of a {@link Plan.Finish} to their end, and keeps their rows.
 *
 * @param open starts any plan, with its rows in binary
 */
record Inputs(Context context, Cluster cluster, Use use, Tasks tasks, BiFunction<Plan, Shipments, Rows> open) {
    /** Successive reads of one step each overlap, unless one needs the rows of another. */
    Shipments ship(List<Plan> inputs, Shipments outer) {
        Shipments shipped = outer;
        for (int next = 0; next < inputs.size(); ) {
            List<Plan> rest = inputs.subList(next, inputs.size());
            List<Shipment> more = shipTogether(rest, shipped);
            more = more.isEmpty() ? List.of(shipAlone(rest.get(0), shipped)) : more;
            shipped = shipped.and(more);
            next += more.size();
        }
        return shipped;
    }

    /** As many of the first inputs as can overlap. */
    private List<Shipment> shipTogether(List<Plan> inputs, Shipments shipped) {
        Intake intake = new Intake(tasks);
        List<Shipment> shipments = new ArrayList<>();
        List<Rows> sources = new ArrayList<>();
        for (Plan input : inputs) {
            List<Task> reads = readsOf(input);
            if (reads.isEmpty() || !reads.stream().allMatch(shipped::suffice)) {
                break;
            }
            Shipment shipment = Shipment.of(input, context.spool(), cluster);
            shipments.add(shipment);
            sources.add(intake.add(reads, shipped, Output.BINARY, shipment::newSource));
        }
        intake.finish();
        for (int i = 0; i < shipments.size(); i++) {
            shipments.get(i).seal(sources.get(i).columns());
        }
        return shipments;
    }

    private Shipment shipAlone(Plan input, Shipments shipped) {
        Shipment shipment = Shipment.of(input, context.spool(), cluster);
        Rows rows = open.apply(input instanceof Plan.Deal deal ? deal.rows() : input, shipped);
        rows.forEach(shipment.newSource());
        shipment.seal(rows.columns());
        return shipment;
    }

    /** The tasks of an input that is one step and only reads; otherwise none. */
    private List<Task> readsOf(Plan input) {
        if (input instanceof Plan.Deal deal) {
            return readsOf(deal.rows());
        }
        List<Task> all = input instanceof Task task
                ? List.of(task)
                : input instanceof Plan.Scatter scatter ? scatter.tasks() : List.of();
        return use == Use.READ || (use == Use.WRITE && all.stream().allMatch(this::locksNoRow)) ? all : List.of();
    }

    /** Tasks that lock rows must take the nodes in order. In doubt, one does. */
    private boolean locksNoRow(Task task) {
        List<Token> tokens = Lexer.tokens(task.sql(), context.session().standardConformingStrings());
        return tokens.get(0).is("select")
                && tokens.stream().noneMatch(token -> token.is("update") || token.is("share"));
    }
}
