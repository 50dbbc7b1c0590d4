package dev.cleave.execute;

import dev.cleave.capture.Departures.Hop;
import dev.cleave.transaction.Transaction;
import java.util.HashSet;
import java.util.Set;

/**
 * Notices when a transaction may have carried a row back to a node that it had carried it from. There it is a new row, and a
 * statement that waits for the old one would take that for deleted. One that runs on a single node checks nothing of the
 * kind, so the transaction has such statements stopped before it commits.
 */
final class Returns {
    /** @param table the label of a table, or of the root of its native partitions */
    record Place(String table, String node) {}

    private final Transaction transaction;
    private final Set<Place> left = new HashSet<>();
    private final Set<Place> reached = new HashSet<>();
    private final Set<Place> returned = new HashSet<>();
    private long notedIn = -1;

    Returns(Transaction transaction) {
        this.transaction = transaction;
    }

    /** Takes the hops of one statement. While its position changes hands, a row can go out and back in one. */
    void note(Set<Hop> hops) {
        forgetEarlierTransactions();
        for (Hop hop : hops) {
            Place to = new Place(hop.table(), hop.to());
            boolean back = hop.again() && left.contains(to) && reached.contains(new Place(hop.table(), hop.from()));
            if (back || hop.from().equals(hop.to())) {
                returned.add(to);
            }
        }
        for (Hop hop : hops) {
            left.add(new Place(hop.table(), hop.from()));
            reached.add(new Place(hop.table(), hop.to()));
        }
    }

    /** Where rows have returned in the current transaction. */
    Set<Place> places() {
        forgetEarlierTransactions();
        return returned;
    }

    private void forgetEarlierTransactions() {
        if (notedIn != transaction.number()) {
            notedIn = transaction.number();
            left.clear();
            reached.clear();
            returned.clear();
        }
    }
}
