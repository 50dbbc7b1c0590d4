package dev.cleave.balance.pilot;

import dev.cleave.partition.Interval;
import dev.cleave.partition.Placement;
import dev.cleave.partition.Position;
import java.util.List;

/** Something to do to a keyspace. Its reason is for {@code cleave.events}. */
public sealed interface Action {
    String reason();

    /** Makes a bound at the same place in each bucket. */
    record Split(Position bound, Charge.Cause cause, String reason) implements Action {}

    /** Removes the bounds, which are one place in each bucket that has it. Both sides of each have one owner. */
    record Merge(List<Position> bounds, String reason) implements Action {}

    record Move(Placement wanted, String reason) implements Action {}

    /** Pins a key. If the node does not have it, a {@link Move} beside this one takes it there. */
    record Isolate(Interval key, String node, String reason) implements Action {}

    /** Takes the pin of a key away, and leaves it on its node. */
    record Release(Interval key, String reason) implements Action {}

    /** Says that nothing can be done about a key. It comes with every look, and is to be passed on once. */
    record Advise(Position key, Trouble trouble, String reason) implements Action {
        static Advise on(Charge.HotKey key) {
            return new Advise(
                    key.position(),
                    key.rising() ? Trouble.RISING : Trouble.HOT,
                    "it has %s, and no split or move would share them out".formatted(Words.rate(key.rate())));
        }
    }

    enum Trouble {
        LARGE,
        HOT,
        RISING
    }
}
