package dev.cleave.execute;

import static java.util.Objects.requireNonNull;

import dev.cleave.plan.Plan;
import dev.cleave.transaction.Snapshots;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Takes a reading of an index through the gate with the scans that it has chosen, so that both show one moment.
 *
 * <p>The first reading will do if all stamps are still those that were quiet before it. Otherwise the index is read again.
 * A node that has both entries and rows takes two snapshots, and its own gate does not keep it from deciding a commit between
 * them. It is read again after its scan, and must have kept its stamp since before the first reading: an entry that came and
 * went in between would have changed that.
 *
 * @param tasks the step that reads tables
 * @param first the rows of the first reading: for each call its entries, and the stamps before and after
 * @param quiet the stamps that were known to be quiet before that
 * @param agrees whether a reading names no other nodes than the first
 */
record Witness(
        List<Plan.Task> tasks,
        Plan.Consult consult,
        List<List<@Nullable String>> first,
        Map<String, String> quiet,
        Supplier<List<List<@Nullable String>>> again,
        Predicate<List<List<@Nullable String>>> agrees) {
    private static final int BEFORE = 1;
    static final int AFTER = 2;

    /** The index no longer says what the plan rests on. Nothing has been run. */
    static final class Outdated extends RuntimeException {
        private static final long serialVersionUID = 1;

        Outdated() {
            super(null, null, false, false);
        }
    }

    boolean covers(List<Scan> scans) {
        return scans.stream().anyMatch(scan -> tasks.contains(scan.task()));
    }

    /** If so, the scans must leave their connections free. */
    boolean shares(List<String> nodes) {
        return !Collections.disjoint(nodes, consult.nodes());
    }

    /** @param gate has snapshots taken on the nodes until they show one moment */
    void pass(List<String> nodes, Snapshots scans, BiConsumer<List<String>, Snapshots> gate) {
        List<String> all = new ArrayList<>(nodes);
        all.addAll(consult.nodes());
        Together together = new Together(nodes, scans);
        gate.accept(all.stream().distinct().toList(), together);
        if (!together.holds) {
            scans.discard();
            throw new Outdated();
        }
    }

    private final class Together implements Snapshots {
        private final List<String> nodes;
        private final Snapshots scans;
        private boolean holds;

        Together(List<String> nodes, Snapshots scans) {
            this.nodes = nodes;
            this.scans = scans;
        }

        @Override
        public Map<String, String> take(boolean gateIsShut) {
            Map<String, String> stamps = new HashMap<>(scans.take(gateIsShut));
            stamps.putAll(stampsAfter(first));
            holds = !shares(nodes) && quiet.entrySet().containsAll(stamps.entrySet());
            if (!holds) {
                List<List<@Nullable String>> second = again.get();
                holds = agrees.test(second) && keptStamps(second);
                stamps.putAll(stampsAfter(second));
            }
            return stamps;
        }

        @Override
        public void discard() {
            scans.discard();
        }

        private boolean keptStamps(List<List<@Nullable String>> second) {
            for (int call = 0; call < first.size(); call++) {
                if (nodes.contains(consult.calls().get(call).node())
                        && !requireNonNull(first.get(call).get(BEFORE))
                                .equals(second.get(call).get(AFTER))) {
                    return false;
                }
            }
            return true;
        }

        private Map<String, String> stampsAfter(List<List<@Nullable String>> reading) {
            Map<String, String> stamps = new HashMap<>();
            for (int call = 0; call < reading.size(); call++) {
                stamps.put(
                        consult.calls().get(call).node(),
                        requireNonNull(reading.get(call).get(AFTER)));
            }
            return stamps;
        }
    }
}
