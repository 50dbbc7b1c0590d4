package dev.cleave.model;

import java.util.List;

/** What an administrator has promised about the rows that a routine needs. */
public sealed interface Locality {
    /**
     * It needs only the rows of one key, which its caller gives it.
     *
     * @param arguments for each column of the key, its index in {@link Routine#arguments}
     */
    record Routed(String keyspace, List<Integer> arguments) implements Locality {
        public Routed {
            arguments = List.copyOf(arguments);
        }
    }

    /** It needs only the rows of the node on which it finds itself. */
    record Local() implements Locality {}
}
