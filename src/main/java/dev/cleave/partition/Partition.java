package dev.cleave.partition;

/**
 * An interval of a keyspace and the node that owns it.
 *
 * @param cut whether its lower bound stays when the partition before it has the same owner, as the bounds of a range
 *     keyspace and those made by a split do
 * @param pinned whether it holds an isolated key, and so stays on its node when the keyspace is rebalanced
 */
public record Partition(Interval interval, String node, boolean cut, boolean pinned) {
    public Partition(Interval interval, String node) {
        this(interval, node, false, false);
    }

    public Partition on(String newNode) {
        return new Partition(interval, newNode, cut, pinned);
    }

    /** A part of this partition. */
    public Partition within(Interval part) {
        return new Partition(part, node, cut && part.lower().equals(interval.lower()), pinned);
    }

    /** Whether nothing keeps it apart from the partition before it. */
    boolean continues(Partition previous) {
        return !cut && !pinned && !previous.pinned && node.equals(previous.node);
    }
}
