package dev.cleave.node;

import dev.cleave.wire.Frontend.Target;
import dev.cleave.wire.Requests;
import java.util.Iterator;
import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;

/** The statements that are prepared on one connection, for whichever client comes next. */
final class StatementNames {
    private static final int CAPACITY = 500;

    private final LinkedHashMap<Object, String> names = new LinkedHashMap<>(16, 0.75f, true);
    private long made;
    private @Nullable Object latest;
    private @Nullable Object suspect;

    /** The name of the statement, which is prepared first if the connection lacks it. */
    String prepare(Requests out, Object identity, byte[] sql, int[] types) {
        if (suspect != null) {
            close(out, names.remove(suspect));
            suspect = null;
        }
        latest = identity;
        String name = names.get(identity);
        if (name == null) {
            if (names.size() == CAPACITY) {
                Iterator<String> oldest = names.values().iterator();
                close(out, oldest.next());
                oldest.remove();
            }
            name = "cleave_" + ++made;
            names.put(identity, name);
            out.parse(name, sql, types);
        }
        return name;
    }

    /** After an error the latest statement may not exist, or may no longer fit its tables. */
    void doubtLatest() {
        suspect = latest;
    }

    private static void close(Requests out, @Nullable String name) {
        if (name != null) {
            out.close(Target.STATEMENT, name);
        }
    }
}
