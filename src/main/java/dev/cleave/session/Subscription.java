package dev.cleave.session;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.wire.Notification;
import java.util.ArrayDeque;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The channels that one client listens on, and the notifications that it has yet to get. Any thread may call it. */
public final class Subscription {
    /** The most that may wait for one client, by {@link Notification#weight}. */
    public static final int MAX_BYTES = 32 << 20;

    private final ArrayDeque<Notification> backlog = new ArrayDeque<>();
    private long bytes;
    private volatile Set<String> channels = Set.of();
    private volatile Runnable onNews = () -> {};
    private volatile boolean hasNews;
    private @Nullable SqlError gap;

    /** As of the last commit, in the order in which the client asked for them. */
    public Set<String> channels() {
        return channels;
    }

    public void keep(Set<String> channels) {
        this.channels = channels;
    }

    /** Has the action run whenever {@link #hasNews} turns true. */
    public void onNews(Runnable action) {
        onNews = action;
    }

    /** This is the hot path. */
    public boolean hasNews() {
        return hasNews;
    }

    public synchronized void add(Notification notification) {
        if (gap != null) {
            return;
        }
        bytes += notification.weight();
        backlog.add(notification);
        if (bytes > MAX_BYTES) {
            backlog.clear();
            gap = overflow();
        }
        announce();
    }

    /** Notes that notifications may be missing from here on. */
    public synchronized void breakOff(SqlError cause) {
        if (gap == null) {
            gap = cause;
            announce();
        }
    }

    /** The next notification on a channel that the client still listens on. */
    public synchronized @Nullable Notification poll() {
        for (Notification next = backlog.poll(); next != null; next = backlog.poll()) {
            bytes -= next.weight();
            if (channels.contains(next.channel())) {
                return next;
            }
        }
        hasNews = gap != null;
        return null;
    }

    /** Why the session must end, once the client has had all that came before the gap. */
    public synchronized @Nullable SqlError gap() {
        return backlog.isEmpty() ? gap : null;
    }

    public static SqlError overflow() {
        return new SqlError(
                        SqlState.PROGRAM_LIMIT_EXCEEDED,
                        "cleave: more than %d MB of notifications waited for this session".formatted(MAX_BYTES >> 20))
                .withHint("Connect and LISTEN again. Keep a listener out of long transactions, and send less in one.");
    }

    private void announce() {
        if (!hasNews) {
            hasNews = true;
            onNews.run();
        }
    }
}
