package dev.cleave.plan;

import dev.cleave.plan.keys.Scan;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The values bound to a statement. Index 0 is {@code $1}. */
public interface Parameters {
    Parameters NONE = new Parameters() {
        @Override
        public int count() {
            return 0;
        }

        @Override
        public int type(int index) {
            throw new IndexOutOfBoundsException(index);
        }

        @Override
        public boolean isBinary(int index) {
            throw new IndexOutOfBoundsException(index);
        }

        @Override
        public byte[] value(int index) {
            throw new IndexOutOfBoundsException(index);
        }
    };

    /** Other parameters, changed only in what is overridden. */
    interface Amended extends Parameters {
        Parameters given();

        @Override
        default int count() {
            return given().count();
        }

        @Override
        default int type(int index) {
            return given().type(index);
        }

        @Override
        default boolean isBinary(int index) {
            return given().isBinary(index);
        }

        @Override
        default byte @Nullable [] value(int index) {
            return given().value(index);
        }

        @Override
        default Findings findings() {
            return given().findings();
        }
    }

    int count();

    /** The OID of the type on home. It is 0 only for a parameter in text format whose type the client left open. */
    int type(int index);

    boolean isBinary(int index);

    /** The value, or null for NULL. Text is in UTF-8, whatever the client's encoding. */
    byte @Nullable [] value(int index);

    default Findings findings() {
        return Findings.UNHEARD;
    }

    /** The nodes that hold all rows that matter to a scan, if a global index has named them for this execution. Hot. */
    default @Nullable List<String> nodesOf(Scan scan) {
        return null;
    }
}
