package dev.cleave.balance;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Sizes;
import java.util.ArrayList;
import java.util.List;

/** An interval that changes owner, and about how many bytes of rows go with it. */
public record Transfer(Interval interval, String source, String target, long bytes) {
    /** What must move to get from one placement to the other, in order. */
    public static List<Transfer> between(Placement from, Placement to, Sizes sizes) {
        List<Transfer> transfers = new ArrayList<>();
        Overlay.walk(from.partitions(), to.partitions(), (old, common, target) -> {
            if (!old.node().equals(target)) {
                transfers.add(new Transfer(common, old.node(), target, sizes.bytesIn(common)));
            }
        });
        return transfers;
    }
}
