package dev.cleave.balance;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Partition;
import java.util.List;

/** Something to do with each part that an old partition and a new one have in common. */
interface Overlay {
    void accept(Partition old, Interval common, String newNode);

    /** Both lists are in order. */
    static void walk(List<Partition> olds, List<Partition> news, Overlay overlay) {
        for (int i = 0, j = 0; i < olds.size() && j < news.size(); ) {
            Partition old = olds.get(i);
            Partition next = news.get(j);
            Interval common = old.interval().overlap(next.interval());
            if (common != null) {
                overlay.accept(old, common, next.node());
            }
            if (old.interval().endsBefore(next.interval())) {
                i++;
            } else {
                j++;
            }
        }
    }
}
