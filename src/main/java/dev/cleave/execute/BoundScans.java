package dev.cleave.execute;

import dev.cleave.plan.Plan.Task;
import dev.cleave.transaction.Snapshots;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Scans whose snapshots are taken together. A node takes that of a SELECT when it binds it. */
final class BoundScans implements Snapshots {
    /** Sends a scan to its node, with a request for the stamp. */
    interface Sender {
        NodeRows send(Scan scan, NodeRows.Opening opening);
    }

    private record Sent(Scan scan, NodeRows rows) {}

    private final List<Scan> scans;
    private final Sender sender;
    private final List<Sent> sent = new ArrayList<>();
    private boolean runAtOnce;

    /**
     * @param runAtOnce whether the first attempt also runs them, which saves a round trip. They must be one a node,
     *     quick and without effects, because that attempt may be discarded.
     */
    BoundScans(List<Scan> scans, boolean runAtOnce, Sender sender) {
        this.scans = scans;
        this.runAtOnce = runAtOnce;
        this.sender = sender;
    }

    @Override
    public Map<String, String> take(boolean gateIsShut) {
        NodeRows.Opening opening = !runAtOnce
                ? NodeRows.Opening.BIND
                : gateIsShut ? NodeRows.Opening.REPORT_AND_RUN : NodeRows.Opening.RUN;
        // A reader who has been slow once keeps its table locks from then on.
        runAtOnce &= !gateIsShut;
        Map<String, String> stamps = new HashMap<>();
        for (List<Scan> rest = scans; !rest.isEmpty(); ) {
            int before = sent.size();
            rest = sendOneToEachNode(rest, opening);
            for (Sent each : sent.subList(before, sent.size())) {
                stamps.put(each.scan().node(), each.rows().stamp());
            }
        }
        return stamps;
    }

    @Override
    public void discard() {
        long now = System.nanoTime();
        sent.forEach(each -> each.rows().abandon(now));
        sent.clear();
    }

    /** Identity counts, since a plan may hold equal tasks. */
    @SuppressWarnings("ReferenceEquality")
    @Nullable
    NodeRows remove(Task task) {
        for (int i = 0; i < sent.size(); i++) {
            if (sent.get(i).scan().task() == task) {
                return sent.remove(i).rows();
            }
        }
        return null;
    }

    @SuppressWarnings("ReferenceEquality")
    boolean has(Task task) {
        return sent.stream().anyMatch(each -> each.scan().task() == task);
    }

    /** Returns the others. */
    private List<Scan> sendOneToEachNode(List<Scan> all, NodeRows.Opening opening) {
        Set<String> busy = new HashSet<>();
        List<Scan> others = new ArrayList<>();
        for (Scan scan : all) {
            if (busy.add(scan.node())) {
                sent.add(new Sent(scan, sender.send(scan, opening)));
            } else {
                others.add(scan);
            }
        }
        return others;
    }
}
