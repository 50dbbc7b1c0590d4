package dev.cleave.plan;

import java.util.List;

/** Parameters for a test, all in one format. */
record Given(List<Integer> types, boolean binary, List<byte[]> values) implements Parameters {
    static final Given NONE = new Given(List.of(), false, List.of());

    @Override
    public int count() {
        return values.size();
    }

    @Override
    public int type(int index) {
        return types.get(index);
    }

    @Override
    public boolean isBinary(int index) {
        return binary;
    }

    @Override
    public byte[] value(int index) {
        return values.get(index);
    }
}
