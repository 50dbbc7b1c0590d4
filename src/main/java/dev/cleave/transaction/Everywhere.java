package dev.cleave.transaction;

import dev.cleave.node.Settings;
import dev.cleave.session.Session;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Puts settings, savepoints and the like in force on all of a transaction's nodes, also on those that join later. */
public final class Everywhere {
    private final Session session;
    private final Participants participants;
    private final Journal journal;

    Everywhere(Session session, Participants participants, Journal journal) {
        this.session = session;
        this.participants = participants;
        this.journal = journal;
    }

    /** Runs a statement now on the nodes that have joined. */
    public void run(String sql) {
        participants.run(sql);
    }

    /** Has nodes that join later run a statement first. */
    public void remember(String sql) {
        journal.add(sql, false);
    }

    /** Spreads settings that were changed on one node to the others, present and future. */
    public void changeSettings(String origin, String sql, Map<String, @Nullable String> changes, boolean local) {
        participants.where(each -> !each.node().equals(origin)).forEach(each -> each.connection.defer(sql));
        journal.addSettings(sql, changes, local);
        if (!local) {
            distrustConnections();
        }
        session.use(journal.inForce());
    }

    /** Gives the session other settings, while nothing has happened in the transaction. */
    public void restartWith(Settings settings) {
        session.keep(settings);
        journal.restart(session.committedSettings());
    }

    /** Has each connection wiped before its next use, as the router no longer knows all that it holds. */
    public void distrustConnections() {
        participants.all().forEach(participant -> participant.connection.forgetSettings());
    }

    public void savepoint(String sql, String name) {
        participants.defer(sql);
        journal.addSavepoint(sql, name);
    }

    public void release(String sql, String name) {
        journal.release(name);
        participants.defer(sql);
    }
}
