package dev.cleave.execute.rows;

import dev.cleave.wire.RowDescription;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The result of a statement, pulled row by row by a worker. Any method may wait for a node and throw its error. */
public interface Rows {
    /** Null for a statement that has no result. */
    @Nullable
    RowDescription columns();

    /** The body of a DataRow, or null at the end. */
    byte @Nullable [] next();

    /** The command tag, once the end is reached. */
    String tag();

    /** Frees the connections for other statements, by taking in all that is already on its way. */
    default void suspend() {}

    /** Gives up suspended rows. It does not wait. */
    default void close() {}

    /**
     * Gives up the rest of the rows, and frees the connections.
     *
     * @param since the {@link System#nanoTime} from which they were not wanted
     */
    default void abandon(long since) {
        drain();
    }

    default void forEach(Consumer<byte[]> sink) {
        for (byte[] row = next(); row != null; row = next()) {
            sink.accept(row);
        }
    }

    default void drain() {
        while (next() != null) {
            // Only the effects and the errors matter.
        }
    }
}
