package dev.cleave.partition;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The partitions of a keyspace, and so the node that owns each position. Immutable. */
public final class Placement {
    private final List<Partition> partitions;
    private final Position[] lowers;
    private final long[] tokens;
    /** For each value of a token's leading bits, the first partition that can hold it. It keeps searches short. */
    private final int[] guide;

    private final int guideShift;
    private final String[] nodes;
    private final List<String> owners;

    /** The partitions must be in order and cover each position once. Neighbours that nothing keeps apart are joined. */
    public Placement(List<Partition> partitions) {
        requireCover(partitions);
        this.partitions = joinNeighbours(partitions);
        this.lowers =
                this.partitions.stream().map(each -> each.interval().lower()).toArray(Position[]::new);
        this.tokens = Arrays.stream(lowers).mapToLong(Position::token).toArray();
        this.guideShift = Long.numberOfLeadingZeros(tokens.length);
        this.guide = guideTo(tokens, guideShift);
        this.nodes = this.partitions.stream().map(Partition::node).toArray(String[]::new);
        this.owners = Arrays.stream(nodes).distinct().toList();
    }

    public static Placement allOn(String node) {
        return new Placement(List.of(new Partition(Interval.ALL, node)));
    }

    /** This placement, but with an interval given to a node. */
    public Placement with(Interval given, String node) {
        List<Partition> changed = new ArrayList<>();
        for (Partition old : partitions) {
            Interval inside = old.interval().overlap(given);
            if (inside == null) {
                changed.add(old);
                continue;
            }
            Interval before = Interval.between(old.interval().lower(), inside.lower());
            Interval after = inside.upper() == null
                    ? null
                    : Interval.between(inside.upper(), old.interval().upper());
            if (before != null) {
                changed.add(old.within(before));
            }
            changed.add(old.within(inside).on(node));
            if (after != null) {
                changed.add(old.within(after));
            }
        }
        return new Placement(changed);
    }

    /** Hot. */
    public String ownerOf(Position position) {
        return nodes[indexOf(position)];
    }

    /** The same for {@code Position.ofToken(token)}, in a keyspace whose positions are tokens. Hot. */
    public String ownerOf(long token) {
        int leading = (int) ((token ^ Long.MIN_VALUE) >>> guideShift);
        int at = guide[leading];
        for (int left = guide[leading + 1] - at + 1; left > 1; ) {
            int half = left >>> 1;
            at = tokens[at + half] <= token ? at + half : at;
            left -= half;
        }
        return nodes[at];
    }

    public Partition partitionOf(Position position) {
        return partitions.get(indexOf(position));
    }

    /** In order. */
    public List<Partition> overlapping(Interval interval) {
        Position upper = interval.upper();
        int found = upper == null ? lowers.length : Arrays.binarySearch(lowers, upper);
        return partitions.subList(indexOf(interval.lower()), found >= 0 ? found : -found - 1);
    }

    /** The nodes that own any position, in the order of their lowest. */
    public List<String> owners() {
        return owners;
    }

    public List<Partition> partitions() {
        return partitions;
    }

    public Intervals ownedBy(String node) {
        return new Intervals(partitions.stream()
                .filter(each -> each.node().equals(node))
                .map(Partition::interval)
                .toList());
    }

    private int indexOf(Position position) {
        int found = Arrays.binarySearch(lowers, position);
        return found >= 0 ? found : -found - 2;
    }

    private static int[] guideTo(long[] tokens, int shift) {
        int[] guide = new int[(1 << (Long.SIZE - shift)) + 1];
        int at = 0;
        for (int leading = 0; leading < guide.length; leading++) {
            while (at + 1 < tokens.length && (tokens[at + 1] ^ Long.MIN_VALUE) >>> shift < leading) {
                at++;
            }
            guide[leading] = at;
        }
        return guide;
    }

    private static void requireCover(List<Partition> partitions) {
        Position next = Position.START;
        for (Partition partition : partitions) {
            if (!partition.interval().lower().equals(next)) {
                throw new IllegalArgumentException("a gap or an overlap comes before " + partition);
            }
            next = partition.interval().upper();
        }
        if (next != null) {
            throw new IllegalArgumentException("no node owns the positions from " + next);
        }
    }

    private static List<Partition> joinNeighbours(List<Partition> partitions) {
        List<Partition> joined = new ArrayList<>();
        for (Partition partition : partitions) {
            int last = joined.size() - 1;
            if (last >= 0 && partition.continues(joined.get(last))) {
                Partition first = joined.get(last);
                joined.set(
                        last,
                        first.within(new Interval(
                                first.interval().lower(), partition.interval().upper())));
            } else {
                joined.add(partition);
            }
        }
        return List.copyOf(joined);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Placement that && partitions.equals(that.partitions);
    }

    @Override
    public int hashCode() {
        return partitions.hashCode();
    }

    @Override
    public String toString() {
        return partitions.stream()
                .map(each -> each.interval() + " " + each.node())
                .collect(joining(", "));
    }
}
