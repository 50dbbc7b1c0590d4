package dev.cleave.router;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.wire.Scram;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The clients that are logged in, under the keys with which they may cancel their statements. */
final class Clients {
    record Key(int process, int secret) {}

    private final int limit;
    private final Map<Key, Runnable> cancellers = new ConcurrentHashMap<>();

    Clients(int limit) {
        this.limit = limit;
    }

    synchronized Key admit(Runnable cancel) {
        if (cancellers.size() >= limit) {
            throw new SqlError(SqlState.TOO_MANY_CONNECTIONS, "sorry, too many clients already")
                    .withHint("The router takes " + limit + "; see --max-clients.");
        }
        ByteBuffer random = ByteBuffer.wrap(Scram.random(8));
        Key key = new Key(random.getInt() >>> 1, random.getInt());
        cancellers.put(key, cancel);
        return key;
    }

    int count() {
        return cancellers.size();
    }

    void remove(Key key) {
        cancellers.remove(key);
    }

    void cancel(Key key) {
        cancellers.getOrDefault(key, () -> {}).run();
    }
}
