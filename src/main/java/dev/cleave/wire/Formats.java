package dev.cleave.wire;

import java.util.Arrays;
import java.util.stream.IntStream;

/** Text or binary for each of some values, in the protocol's shorthand: no code means text, and one stands for all. */
public record Formats(short[] codes) {
    public static final Formats TEXT = new Formats(new short[0]);
    public static final Formats BINARY = new Formats(new short[] {1});

    public int size() {
        return codes.length;
    }

    public boolean fits(int count) {
        return codes.length <= 1 || codes.length == count;
    }

    public boolean isBinary(int index) {
        return codes.length > 0 && codes[codes.length == 1 ? 0 : index] == 1;
    }

    public boolean anyBinary() {
        for (short code : codes) {
            if (code == 1) {
                return true;
            }
        }
        return false;
    }

    /** These formats for the first {@code count} values, then binary for {@code more}. */
    public Formats thenBinary(int count, int more) {
        short[] all = new short[count + more];
        Arrays.fill(all, (short) 1);
        IntStream.range(0, count).filter(index -> !isBinary(index)).forEach(index -> all[index] = 0);
        return new Formats(all);
    }
}
