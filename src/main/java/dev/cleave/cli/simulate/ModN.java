package dev.cleave.cli.simulate;

/** The key's token modulo the number of nodes: what the schemes are measured against. */
record ModN() implements Layout {
    @Override
    public String name() {
        return "mod N";
    }

    @Override
    public Owners change(Keys keys, int nodes, int to) {
        return new Owners(owners(keys, nodes), owners(keys, to));
    }

    private static int[] owners(Keys keys, int nodes) {
        return keys.values().stream()
                .mapToInt(key -> Math.floorMod(key.token(0), nodes))
                .toArray();
    }
}
