package dev.cleave.benchmark;

import dev.cleave.balance.Member;
import dev.cleave.balance.Rebalancer;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Scheme;
import dev.cleave.partition.Sizes;
import java.util.List;
import java.util.stream.IntStream;

/** A ring of 1,000 nodes with 256 points each. */
final class LargeRing {
    static final int NODES = 1000;
    static final Scheme SCHEME = new Scheme.Ring(256, false);

    private LargeRing() {}

    static Placement placement() {
        return Rebalancer.balance(SCHEME, Placement.allOn("n0"), Sizes.NONE, members(NODES));
    }

    static List<Member> members(int count) {
        return IntStream.range(0, count)
                .mapToObj(node -> new Member("n" + node, 1))
                .toList();
    }
}
