package dev.cleave.transaction;

import dev.cleave.model.Cluster;
import dev.cleave.session.Session;
import dev.cleave.sql.Quote;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The notifications of a client's transaction. A node that has notified cannot prepare, so one node, the sender, sends
 * them all and decides. On the others a stand-in for {@code pg_notify} holds them, and after each statement they are
 * passed to the sender. So savepoints, order and the folding of duplicates are PostgreSQL's own.
 */
public final class Announcer {
    private static final String HOLD = "SELECT cleave.hold_notifications()";

    private final Session session;
    private final Participants participants;
    private final Set<Participant> holding = new LinkedHashSet<>();
    private final Set<Participant> haveHeld = new LinkedHashSet<>();
    private @Nullable Participant sender;
    private boolean open;

    Announcer(Session session, Participants participants) {
        this.session = session;
        this.participants = participants;
    }

    /** Whether the transaction may have notified. */
    public boolean isUsed() {
        return sender != null;
    }

    /** Where a NOTIFY should run. */
    public String node() {
        return sender == null ? Cluster.HOME : sender.node();
    }

    /** Before a statement that may call {@code pg_notify} on any node that it writes to. */
    public void open() {
        open = true;
        if (sender == null) {
            participants.where(each -> each.cannotPrepare).stream().findFirst().ifPresent(this::sendFrom);
        }
    }

    /** After that statement. */
    public void close() {
        open = false;
        for (Participant holder : holding) {
            String batch;
            while (sender != null && (batch = holder.connection.value("SELECT cleave.take_notifications()")) != null) {
                sender.connection.run("SELECT cleave.send_notifications(" + Quote.literal(batch) + ")");
            }
            holder.connection.defer("SELECT cleave.stop_holding_notifications()");
        }
        holding.clear();
    }

    /** After a statement that may have notified on this node, with no way round. */
    public void sentFrom(String node) {
        Participant participant = participants.on(node);
        if (participant != null) {
            sendFrom(participant);
        }
    }

    /** After a procedure that has committed by itself. */
    public void signAlone() {
        if (sender != null) {
            sender.connection.run(new Signature(session.process(), null).sql());
        }
    }

    void willWrite(Participant participant) {
        if (open && sender == null) {
            sendFrom(participant);
        } else if (open && !participant.equals(sender) && holding.add(participant)) {
            haveHeld.add(participant);
            participant.connection.defer(HOLD);
        }
    }

    /** After a part of the statement has been rolled back, in which nodes may have begun to hold their notifications. */
    void holdAgain() {
        holding.forEach(holder -> holder.connection.defer(HOLD
                + " WHERE NOT pg_catalog.starts_with(pg_catalog.current_setting('search_path'), 'cleave_notify,')"));
    }

    /** Before the commit: deferred triggers may notify too. */
    void settle() {
        for (Participant holder : haveHeld) {
            holding.add(holder);
            holder.connection.defer(HOLD);
            holder.connection.defer("SET CONSTRAINTS ALL IMMEDIATE");
        }
        close();
    }

    /** Has the signature go with the COMMIT that this participant is about to run. */
    void sign(Participant decider, @Nullable TransactionName name) {
        if (decider.equals(sender)) {
            decider.connection.defer("SET CONSTRAINTS ALL IMMEDIATE");
            decider.connection.defer(new Signature(session.process(), name == null ? null : name.toString()).sql());
        }
    }

    /** After an error. The rollback that must follow undoes the rest. */
    void abandonStatement() {
        open = false;
        holding.clear();
    }

    /** When the participants have gone. */
    void clear() {
        if (sender != null || open) {
            abandonStatement();
            haveHeld.clear();
            sender = null;
        }
    }

    private void sendFrom(Participant participant) {
        sender = participant;
        participant.cannotPrepare = true;
        participant.mayHaveWritten = true;
    }
}
