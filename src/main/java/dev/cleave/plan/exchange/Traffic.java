package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;

import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.exchange.Estimates.Size;
import dev.cleave.plan.exchange.Estimates.Subject;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a layout is expected to send, in bytes, and the semi-joins that lessen it: a table is shipped without the rows
 * whose join column has none of the values that a well filtered table has.
 */
final class Traffic {
    /** One node does all the work of a gather, and its size is limited. */
    private static final double GATHER_FACTOR = 3;
    /** A unit of PostgreSQL's planner takes about as long as sending this many bytes. */
    private static final double BYTES_PER_WORK = 30;
    /** What a further step costs, however little it sends. */
    private static final double STEP_BYTES = 20_000;

    /** Rows that are not dealt count against the limit of the gather, so a large table is dealt if there is a way. */
    private static final double LARGE_BYTES = 64 << 20;

    private static final double LARGE_PENALTY = 100;
    private static final int KEY_WIDTH = 8;

    final Layout layout;
    /** For a table that is shipped, the match by which it is reduced. */
    final Map<Reference, Match> reductions = new HashMap<>();
    /** The shipped tables, each after the one whose rows reduce it. */
    final List<Extract> order = new ArrayList<>();

    private final Estimates estimates;
    private double bytes;

    Traffic(Layout layout, Estimates estimates) {
        this.layout = layout;
        this.estimates = estimates;
        order.addAll(layout.shipped.values());
        if (!estimates.sizes().isEmpty()) {
            order.sort(Comparator.comparingDouble(extract -> needed(extract).rows()));
            order.forEach(this::add);
        }
    }

    /** Whether estimates could change how this layout ships its tables. */
    static boolean isOpen(Layout layout) {
        return layout.shipped.values().stream()
                .anyMatch(extract -> reducers(layout, extract).findAny().isPresent());
    }

    /** What must be estimated for the tables of a layout. */
    static Stream<Subject> subjects(Layout layout) {
        return layout.shipped.values().stream()
                .flatMap(extract -> Stream.concat(
                        Stream.of(Subject.needed(extract)),
                        reducers(layout, extract)
                                .map(match -> sourceOf(layout, match))
                                .flatMap(source -> Stream.of(
                                        Subject.needed(source), Subject.whole(source), Subject.whole(extract)))));
    }

    static Extract sourceOf(Layout layout, Match match) {
        return requireNonNull(layout.shipped.getOrDefault(match.source(), layout.kept.get(match.source())));
    }

    double bytes() {
        return bytes;
    }

    /** What it costs to bring a byte to where the statement runs, if every node there needs it. */
    double broadcastFactor() {
        return layout.isGather() ? GATHER_FACTOR : 1 + layout.width();
    }

    /** Whether the rows of the match's other table reach every task before those of this one are read. */
    boolean isAtHand(Match match, Extract reduced) {
        Extract source = layout.shipped.get(match.source());
        return source != null
                && layout.dealing(source) == null
                && !source.isWhole()
                && order.indexOf(source) < order.indexOf(reduced);
    }

    private void add(Extract extract) {
        double all = needed(extract).bytes() * (layout.dealing(extract) == null ? broadcastFactor() : 2);
        double least = all;
        for (Match match : reducers(layout, extract).toList()) {
            boolean atHand = isAtHand(match, extract);
            if (atHand || canBeReadTwice(match)) {
                double reduced = reduced(extract, all, match, atHand);
                // Estimates are rough, so a semi-join has to promise much.
                if (reduced < Math.min(least, all / 2)) {
                    least = reduced;
                    reductions.put(extract.table, match);
                }
            }
        }
        boolean tooLarge = layout.dealing(extract) == null && least / broadcastFactor() > LARGE_BYTES;
        bytes += tooLarge ? least * LARGE_PENALTY : least;
    }

    private double reduced(Extract extract, double all, Match match, boolean atHand) {
        Extract source = sourceOf(layout, match);
        Size keys = needed(source);
        double values = Math.min(
                estimates.of(Subject.whole(source)).rows(),
                estimates.of(Subject.whole(extract)).rows());
        double keyBytes = new Size(keys.rows(), KEY_WIDTH, 0).bytes();
        return all * keys.rows() / Math.max(1, values)
                + keyBytes * extract.nodes.size()
                + (atHand ? 0 : STEP_BYTES + keyBytes * broadcastFactor() + keys.work() * BYTES_PER_WORK);
    }

    private Size needed(Extract extract) {
        return estimates.of(Subject.needed(extract));
    }

    private static Stream<Match> reducers(Layout layout, Extract extract) {
        return Match.closure(extract.table).stream().filter(match -> {
            Reference source = match.other().reference();
            return source != null
                    && (layout.shipped.containsKey(source)
                            || (layout.kept.containsKey(source) && canBeReadTwice(match)))
                    && sourceOf(layout, match).isFiltered();
        });
    }

    /**
     * Two steps do not share a snapshot. So values are read ahead only from a column that identifies rows, and the
     * statement is held to the rows that had them: one that comes to pass the filter in between would lack its partners.
     */
    private static boolean canBeReadTwice(Match match) {
        Reference source = match.source();
        return source.view == null
                && source.shipped == null
                && !source.filters.isEmpty()
                && !source.syntax.sample().isPresent()
                && (source.homeNeed == null || source.scans.isEmpty())
                && (!match.other().keyOf().isEmpty()
                        || source.relation
                                .primaryKey()
                                .contains(requireNonNull(match.other().origin()).name()));
    }
}
