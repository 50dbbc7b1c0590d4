package dev.cleave.heat;

import dev.cleave.model.Access;
import dev.cleave.model.Keyspace;
import dev.cleave.partition.Partition;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import dev.cleave.partition.Scheme;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The last ten seconds of one keyspace, in slices of a second. Only the newest slice changes. */
final class Window {
    static final long SLICE_NANOS = 1_000_000_000;
    static final long LENGTH_NANOS = 10 * SLICE_NANOS;

    /** Rates are over the time since traffic began, but no less than this, lest one statement look like a storm. */
    private static final long SHORTEST_NANOS = 2 * SLICE_NANOS;

    /** An insert is compared with the one so many before it, since concurrent clients send rising keys a little out of order. */
    private static final int LAG = 16;

    private static final class Slice {
        final long start;
        final Points keyed = new Points();
        final Points scanned = new Points();
        final HeavyHitters keys = new HeavyHitters();
        double cached;
        double inserts;
        int compared;
        int rising;
        int last;

        Slice(long start) {
            this.start = start;
        }

        void addAll(Slice other) {
            keyed.addAll(other.keyed);
            scanned.addAll(other.scanned);
            keys.addAll(other.keys);
            cached += other.cached;
            inserts += other.inserts;
            compared += other.compared;
            rising += other.rising;
            last += other.last;
        }

        void shrink(Placement placement) {
            keyed.shrink(placement);
            scanned.shrink(placement);
        }
    }

    private final Deque<Slice> slices = new ArrayDeque<>();
    private final Deque<Hit> latestInserts = new ArrayDeque<>();
    private long statements;

    /** Counts the visit so many times, and shares the figures out among its requests. */
    synchronized void add(Visit visit, int weight, double bytesARequest, double nanosARequest, long now) {
        Placement placement = visit.keyspace.placement();
        Slice slice = sliceAt(now, placement);
        boolean mayPileUp =
                visit.keyspace.function().inside().scheme() instanceof Scheme.Range range && range.salt() == 1;
        Hit inserted = null;
        statements++;
        for (Hit hit : visit.hits) {
            double requests = weight * hit.requests();
            if (hit.access().kind() == Access.Kind.CACHED) {
                slice.cached += requests;
            } else {
                Points points = hit.isKey() ? slice.keyed : slice.scanned;
                points.add(hit, requests, requests * bytesARequest, requests * nanosARequest, placement);
            }
            Position key = hit.key();
            if (key != null) {
                slice.keys.add(hit, key, requests, statements);
            }
            if (mayPileUp && hit.isKey() && hit.access().kind() == Access.Kind.INSERT) {
                slice.inserts += requests;
                inserted = hit;
            }
        }
        if (inserted != null) {
            compare(inserted, slice, placement);
        }
    }

    /** Null if the window is empty. Whoever adds meanwhile waits only while the newest slice is copied. */
    @Nullable
    Report report(Keyspace keyspace, long now) {
        List<Slice> older;
        Slice sum;
        Hit inserted;
        synchronized (this) {
            expire(now);
            if (slices.isEmpty()) {
                latestInserts.clear();
                return null;
            }
            older = new ArrayList<>(slices);
            sum = new Slice(older.get(0).start);
            sum.addAll(older.remove(older.size() - 1));
            inserted = latestInserts.peekLast();
        }
        older.forEach(sum::addAll);
        sum.shrink(keyspace.placement());
        double seconds = Math.max(now - sum.start, SHORTEST_NANOS) / 1e9;
        Position key = inserted == null ? null : inserted.key();
        return new Report(
                keyspace.id(),
                Stream.concat(sum.keyed.over(seconds, true).stream(), sum.scanned.over(seconds, false).stream())
                        .toList(),
                sum.keys.busiestOver(seconds),
                inserted == null || key == null
                        ? List.of()
                        : List.of(new Report.Inserts(
                                inserted.position(),
                                key,
                                (float) (sum.inserts / seconds),
                                sum.compared,
                                sum.rising,
                                sum.last)),
                (float) (sum.keys.requests() / seconds),
                (float) (sum.cached / seconds),
                sum.keys.variety());
    }

    private Slice sliceAt(long now, Placement placement) {
        Slice newest = slices.peekLast();
        if (newest != null && now - newest.start < SLICE_NANOS) {
            return newest;
        } else if (newest != null) {
            newest.shrink(placement);
        }
        expire(now);
        slices.add(new Slice(now));
        return slices.getLast();
    }

    private void expire(long now) {
        slices.removeIf(slice -> now - slice.start > LENGTH_NANOS);
    }

    private void compare(Hit inserted, Slice slice, Placement placement) {
        latestInserts.add(inserted);
        if (latestInserts.size() > LAG) {
            List<Partition> partitions = placement.partitions();
            Partition last = partitions.get(partitions.size() - 1);
            slice.compared++;
            slice.rising += inserted.position().compareTo(latestInserts.remove().position()) > 0 ? 1 : 0;
            slice.last += partitions.size() > 1 && last.interval().contains(inserted.position()) ? 1 : 0;
        }
    }
}
