package dev.cleave.router;

import dev.cleave.error.SqlError;
import dev.cleave.execute.Executor;
import dev.cleave.execute.Portal;
import dev.cleave.execute.Request;
import dev.cleave.session.Session;
import dev.cleave.sql.Statement;
import dev.cleave.sql.Statements;
import dev.cleave.wire.Backend;
import java.util.List;

/** The Query message: any number of statements, as one implicit transaction. */
final class SimpleProtocol {
    private final Session session;
    private final Executor executor;
    private final Turn turn;

    SimpleProtocol(Session session, Executor executor, Turn turn) {
        this.session = session;
        this.executor = executor;
        this.turn = turn;
    }

    void query(byte[] sql) {
        Runnable onWorker = () -> run(session.client().encoding().decode(sql));
        if (sql.length > Turn.SMALL_TEXT_BYTES || !tryStart(sql, onWorker)) {
            turn.offload(onWorker);
        }
    }

    /** Starts the query, unless a worker has to read it afresh. */
    private boolean tryStart(byte[] sql, Runnable onWorker) {
        Portal known = executor.portalLike(sql);
        if (known != null && turn.tryOnLoop(known, Request.QUERY, onWorker)) {
            return true;
        }
        String text = session.client().encoding().decode(sql);
        List<Statement> statements = Statements.parse(text, session.standardConformingStrings());
        if (statements.size() != 1) {
            return false;
        }
        Portal portal = executor.portalOf(statements.get(0), text, sql);
        if (turn.tryOnLoop(portal, Request.QUERY, onWorker)) {
            return true;
        }
        boolean routed = executor.isRoutedToOneNode(portal);
        if (routed) {
            turn.offload(() -> executor.execute(portal, Request.QUERY));
        }
        return routed;
    }

    private void run(String text) {
        List<Statement> statements = Statements.parse(text, session.standardConformingStrings());
        if (statements.isEmpty()) {
            session.client().out().message(Backend.EMPTY_QUERY);
        }
        Request.Form form = statements.size() == 1 ? Request.Form.QUERY : Request.Form.SCRIPT;
        // PostgreSQL runs nothing of a message that has a syntax error anywhere.
        List<Statement> unparsed =
                statements.stream().filter(Statement.Unparsed.class::isInstance).toList();
        List<Statement> toRun = unparsed.isEmpty() ? statements : unparsed;
        int offset = 0;
        for (int i = 0; i < toRun.size(); i++) {
            Statement statement = toRun.get(i);
            offset = text.indexOf(statement.text(), offset);
            try {
                executor.execute(executor.portalOf(statement), new Request(form, 0, i == toRun.size() - 1));
            } catch (SqlError error) {
                throw shifted(error, text.codePointCount(0, Math.max(0, offset)));
            }
            offset += statement.text().length();
            session.client().flushIfFull();
        }
    }

    /** A node counts an error's position from the start of the statement; the client, from that of its message. */
    private static SqlError shifted(SqlError error, int characters) {
        String position = error.field(SqlError.POSITION);
        return position == null
                ? error
                : error.with(SqlError.POSITION, Integer.toString(Integer.parseInt(position) + characters));
    }
}
