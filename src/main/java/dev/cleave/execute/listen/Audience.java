package dev.cleave.execute.listen;

import dev.cleave.error.SqlError;
import dev.cleave.session.Subscription;
import dev.cleave.wire.Notification;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Which of a router's clients listen on which channel. */
final class Audience {
    private final Map<String, Set<Subscription>> byChannel = new HashMap<>();
    private final Map<Subscription, Set<String>> byClient = new HashMap<>();

    Set<String> channels() {
        return byChannel.keySet();
    }

    void assign(Subscription client, Set<String> channels) {
        for (String channel : byClient.getOrDefault(client, Set.of())) {
            byChannel.computeIfPresent(channel, (name, clients) -> {
                clients.remove(client);
                return clients.isEmpty() ? null : clients;
            });
        }
        channels.forEach(channel ->
                byChannel.computeIfAbsent(channel, name -> new HashSet<>()).add(client));
        byClient.compute(client, (same, old) -> channels.isEmpty() ? null : channels);
    }

    void tell(Notification notification) {
        byChannel.getOrDefault(notification.channel(), Set.of()).forEach(client -> client.add(notification));
    }

    void overflow(String channel) {
        dismiss(byChannel.getOrDefault(channel, Set.of()), Subscription.overflow());
    }

    void dismissAll(SqlError cause) {
        dismiss(byClient.keySet(), cause);
    }

    private void dismiss(Set<Subscription> clients, SqlError cause) {
        for (Subscription client : Set.copyOf(clients)) {
            client.breakOff(cause);
            assign(client, Set.of());
        }
    }
}
