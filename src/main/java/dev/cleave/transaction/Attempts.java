package dev.cleave.transaction;

import dev.cleave.error.SqlError;
import java.util.function.Supplier;

/** Does work under a savepoint of the router's own, on all of a transaction's nodes. */
public final class Attempts {
    private static final String NAME = "cleave_attempt";

    private final Participants participants;
    private final Journal journal;
    private final Announcer announcer;

    Attempts(Participants participants, Journal journal, Announcer announcer) {
        this.participants = participants;
        this.journal = journal;
        this.announcer = announcer;
    }

    /** After an error of this state the work is undone, and the transaction can go on. */
    public <T> T undoOn(String errorState, Supplier<T> work) {
        participants.defer("SAVEPOINT " + NAME);
        journal.addSavepoint("SAVEPOINT " + NAME, NAME);
        try {
            T result = work.get();
            participants.defer("RELEASE " + NAME);
            return result;
        } catch (SqlError error) {
            if (error.state().equals(errorState)) {
                participants.quiesce();
                participants.run("ROLLBACK TO " + NAME + "; RELEASE " + NAME);
                announcer.holdAgain();
            }
            throw error;
        } finally {
            journal.release(NAME);
        }
    }
}
