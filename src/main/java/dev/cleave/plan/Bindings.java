package dev.cleave.plan;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The facts of one execution.
 *
 * @param parameters with every type known
 * @param columns the statement's result, as home describes it
 * @param preferred the node to use where any would do
 * @param clock given if the statement has {@link Effect#READS_CLOCK}
 * @param currvals the value that this client last drew from each sequence, by the sequence's OID on home
 * @param lastval the value that this client last drew from any sequence
 */
public record Bindings(
        Parameters parameters,
        List<ResultColumn> columns,
        String preferred,
        @Nullable Clock clock,
        Map<Integer, Long> currvals,
        @Nullable Long lastval) {

    public Bindings with(Parameters others) {
        return new Bindings(others, columns, preferred, clock, currvals, lastval);
    }

    /** For a step that also gets the columns of a {@link Plan.Finish}'s inputs. */
    public Bindings withArrays(int count) {
        return with(new WithArrays(parameters, count));
    }

    /** For another query of the same execution. */
    public Bindings returning(List<ResultColumn> others) {
        return new Bindings(parameters, others, preferred, clock, currvals, lastval);
    }

    /** The planner never sees the arrays. It only has to number the next ones. */
    private record WithArrays(Parameters given, int arrays) implements Parameters.Amended {
        @Override
        public int count() {
            return given.count() + arrays;
        }
    }

    public record ResultColumn(String name, int type, int typeModifier) {}

    /** The starts of the transaction and the statement, as ISO text that reads the same under any date style. */
    public record Clock(String transactionStart, String statementStart) {}
}
