package dev.cleave.cli.simulate;

import static dev.cleave.cli.client.Figures.counted;

import dev.cleave.partition.Scheme;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A change from one number of nodes to another, and the schemes to try it under.
 *
 * @param vnodes one ring is tried for each
 */
public record Simulation(int nodes, int to, List<Integer> vnodes, int salt) {
    public Report run(Keys keys) {
        return new Report(
                keys,
                nodes,
                to,
                layouts().stream().map(layout -> measure(layout, keys)).toList());
    }

    private List<Layout> layouts() {
        List<Layout> layouts = new ArrayList<>(List.of(new ModN()));
        for (int points : vnodes) {
            layouts.add(new Rebalanced("ring, " + counted(points, "vnode"), new Scheme.Ring(points, false)));
        }
        layouts.add(new Rebalanced("hash slots", new Scheme.Hash(false)));
        layouts.add(new Rebalanced("range", new Scheme.Range(1)));
        layouts.add(new Rebalanced("range, salt " + salt, new Scheme.Range(salt)));
        return layouts;
    }

    private Outcome measure(Layout layout, Keys keys) {
        Layout.Owners owners = layout.change(keys, nodes, to);
        long moved = IntStream.range(0, keys.stored())
                .filter(row -> owners.before()[row] != owners.after()[row])
                .count();
        int[] stored = rowsByNode(Arrays.stream(owners.after()).limit(keys.stored()));
        int[] written = rowsByNode(Arrays.stream(owners.after()).skip(keys.stored()));
        double mean = (double) keys.stored() / to;
        double variance = Arrays.stream(stored)
                        .mapToDouble(rows -> Math.pow(rows - mean, 2))
                        .sum()
                / to;
        return new Outcome(
                layout.name(),
                (double) moved / keys.stored(),
                most(stored) / mean,
                Math.sqrt(variance) / mean,
                most(written) / keys.written());
    }

    private int[] rowsByNode(IntStream owners) {
        int[] rows = new int[to];
        owners.forEach(node -> rows[node]++);
        return rows;
    }

    private static double most(int[] rows) {
        return Arrays.stream(rows).max().orElseThrow();
    }
}
