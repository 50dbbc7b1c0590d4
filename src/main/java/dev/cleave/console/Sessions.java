package dev.cleave.console;

import dev.cleave.node.NodeUrl;
import dev.cleave.wire.Scram;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The logins that pages have given, in memory only, each under a random token. */
final class Sessions {
    static final int MOST = 100;
    static final Duration IDLE_LIMIT = Duration.ofMinutes(30);
    static final Duration AGE_LIMIT = Duration.ofHours(12);

    private record Session(NodeUrl login, Instant opened, Instant used) {}

    private final InstantSource clock;
    /** The one that has been idle for longest is first. */
    private final Map<String, Session> sessions = new LinkedHashMap<>();

    Sessions(InstantSource clock) {
        this.clock = clock;
    }

    synchronized String open(NodeUrl login) {
        if (sessions.size() >= MOST) {
            close(sessions.keySet().iterator().next());
        }
        String token = HexFormat.of().formatHex(Scram.random(32));
        sessions.put(token, new Session(login, clock.instant(), clock.instant()));
        return token;
    }

    synchronized @Nullable NodeUrl use(String token) {
        Instant now = clock.instant();
        sessions.values()
                .removeIf(session -> now.isAfter(session.used().plus(IDLE_LIMIT))
                        || now.isAfter(session.opened().plus(AGE_LIMIT)));
        Session session = sessions.remove(token);
        if (session == null) {
            return null;
        }
        sessions.put(token, new Session(session.login(), session.opened(), now));
        return session.login();
    }

    synchronized void close(String token) {
        sessions.remove(token);
    }
}
