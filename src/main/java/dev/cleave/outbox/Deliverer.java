package dev.cleave.outbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.execute.Executor;
import dev.cleave.execute.Prepared;
import dev.cleave.execute.Request;
import dev.cleave.node.NodeSql;
import dev.cleave.node.Settings;
import dev.cleave.transaction.Transaction;
import dev.cleave.transaction.Use;
import dev.cleave.wire.Formats;
import dev.cleave.wire.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Delivers some messages of one node in one transaction. They have one role, one search path and one target. */
final class Deliverer {
    /** The lock timeout is below PostgreSQL's deadlock timeout, so that the relay gives way before a client has to. */
    private static final Map<String, String> SETTINGS = Map.of(
            "application_name", "cleave relay",
            "client_encoding", "UTF8",
            "default_transaction_isolation", "read committed",
            "default_transaction_read_only", "off",
            "lock_timeout", "500ms",
            "statement_timeout", "30s",
            "idle_in_transaction_session_timeout", "40s");

    private static final Request ONE_OF_SEVERAL = new Request(Request.Form.EXECUTE, 0, false);

    private final Sessions sessions;
    private final Couriers couriers;
    private final String source;
    private final NodeSql administrator;

    Deliverer(Sessions sessions, Couriers couriers, String source, NodeSql administrator) {
        this.sessions = sessions;
        this.couriers = couriers;
        this.source = source;
        this.administrator = administrator;
    }

    /** Returns how many were delivered. It was not the others' turn, or another relay has them. */
    int deliver(List<Message> messages, String target) {
        String sender = messages.get(0).sender();
        Map<String, String> settings = new HashMap<>(SETTINGS);
        settings.put(Settings.ROLE, sender);
        settings.put("search_path", messages.get(0).searchPath());
        Map<UUID, Optional<String>> payloads = new HashMap<>();
        try {
            sessions.run(couriers.of(sender, administrator), settings, open -> {
                // The first node's clock is the transaction's.
                open.transaction().join(target, Use.CONTROL);
                payloads.putAll(take(open.transaction().on(source), messages));
                if (!payloads.isEmpty()) {
                    callAll(open, messages, payloads);
                }
            });
        } catch (SqlError failure) {
            couriers.doubt(sender);
            throw failure;
        }
        return payloads.size();
    }

    private static Map<UUID, Optional<String>> take(NodeSql source, List<Message> messages) {
        Map<UUID, Optional<String>> payloads = new HashMap<>();
        source.rows("SELECT * FROM cleave.take_messages('{%s}', '{%s}')"
                        .formatted(
                                messages.stream()
                                        .map(each -> each.id().toString())
                                        .collect(joining(",")),
                                messages.stream()
                                        .map(each -> Integer.toString(each.setbacks()))
                                        .collect(joining(","))))
                .forEach(row ->
                        payloads.put(UUID.fromString(requireNonNull(row.get(0))), Optional.ofNullable(row.get(1))));
        return payloads;
    }

    private static void callAll(Sessions.Open open, List<Message> messages, Map<UUID, Optional<String>> payloads) {
        Transaction transaction = open.transaction();
        String decider = null;
        for (Message message : messages) {
            Optional<String> payload = payloads.get(message.id());
            if (payload == null) {
                continue;
            }
            if (!open.session().settings().equals(open.session().initialSettings())) {
                throw apart("a function has changed a setting that the next would see");
            }
            call(open.executor(), message, payload.orElse(null));
            if (decider != null && !decider.equals(transaction.latestNode())) {
                throw apart("some of the keys have moved");
            }
            decider = transaction.latestNode();
            transaction.ending().mustDecide(decider);
        }
        open.executor().endImplicitTransaction();
    }

    private static void call(Executor executor, Message message, @Nullable String payload) {
        List<@Nullable String> values = new ArrayList<>();
        values.add(message.position().hex());
        values.addAll(message.arguments());
        values.add(payload);
        byte[][] bytes = new byte[values.size()][];
        for (int i = 0; i < bytes.length; i++) {
            String value = values.get(i);
            if (value != null) {
                bytes[i] = value.getBytes(UTF_8);
            }
        }
        Prepared statement = executor.prepare(message.statement().getBytes(UTF_8), new int[0], false);
        executor.execute(executor.bind(statement, new Values(Formats.TEXT, bytes), Formats.TEXT), ONE_OF_SEVERAL);
    }

    private static SqlError apart(String reason) {
        return new SqlError(SqlState.SERIALIZATION_FAILURE, "cleave: the messages must go one by one, as " + reason);
    }
}
