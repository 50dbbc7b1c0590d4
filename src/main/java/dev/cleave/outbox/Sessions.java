package dev.cleave.outbox;

import dev.cleave.execute.Executor;
import dev.cleave.node.Credentials;
import dev.cleave.session.Session;
import dev.cleave.transaction.Transaction;
import java.util.Map;
import java.util.function.Consumer;

/** Sessions of the router that have no client. What they answer is thrown away. */
public interface Sessions {
    record Open(Session session, Transaction transaction, Executor executor) {}

    /** Logs in and waits for the work. A transaction that it leaves open is rolled back. */
    void run(Credentials credentials, Map<String, String> settings, Consumer<Open> work);
}
