package dev.cleave.execute;

import dev.cleave.transaction.Transaction;

/**
 * How a client asked for a portal's rows.
 *
 * @param limit 0 for all rows
 * @param last whether an implicit transaction ends with this statement
 */
public record Request(Form form, int limit, boolean last) {
    public enum Form {
        /** The only statement of a Query message. */
        QUERY,
        /** One of several in a Query message. */
        SCRIPT,
        EXECUTE,
        DESCRIBE_AND_EXECUTE
    }

    public static final Request QUERY = new Request(Form.QUERY, 0, true);

    /** Whether its statement is the only one of the transaction. */
    boolean isAlone(Transaction transaction) {
        return form != Form.SCRIPT && last && transaction.isUntouched();
    }
}
