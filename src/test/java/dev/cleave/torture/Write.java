package dev.cleave.torture;

import java.util.List;

/** An operation that was to leave one {@link Mark} with its id at each of the keys. */
record Write(long id, List<String> keys, Operation operation) {
    /** What a write leaves at one key: a row, or an item of a list. */
    record Mark(String key, long write) {}

    @Override
    public String toString() {
        return "write %d to %s, %s".formatted(id, keys, operation);
    }
}
