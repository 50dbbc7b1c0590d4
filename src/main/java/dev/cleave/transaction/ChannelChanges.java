package dev.cleave.transaction;

import dev.cleave.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;

/** A transaction's LISTEN and UNLISTEN. No node runs them, and they take effect at the commit. */
public final class ChannelChanges {
    private record Change(Statement.Listen statement, long depth) {}

    private final List<Change> changes = new ArrayList<>();
    private final LongSupplier depth;

    /** @param depth the number of savepoints that are open */
    ChannelChanges(LongSupplier depth) {
        this.depth = depth;
    }

    public void add(Statement.Listen statement) {
        changes.add(new Change(statement, depth.getAsLong()));
    }

    public boolean isEmpty() {
        return changes.isEmpty();
    }

    /** The channels of a client who had these before. */
    public Set<String> appliedTo(Set<String> before) {
        Set<String> channels = new LinkedHashSet<>(before);
        for (Change change : changes) {
            String channel = change.statement().channel();
            if (channel == null) {
                channels.clear();
            } else if (change.statement().starts()) {
                channels.add(channel);
            } else {
                channels.remove(channel);
            }
        }
        return channels;
    }

    void afterRelease() {
        changes.replaceAll(change -> new Change(change.statement(), Math.min(change.depth(), depth.getAsLong())));
    }

    void afterRollbackTo() {
        changes.removeIf(change -> change.depth() >= depth.getAsLong());
    }

    void clear() {
        changes.clear();
    }
}
