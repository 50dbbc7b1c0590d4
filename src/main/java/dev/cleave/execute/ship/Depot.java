package dev.cleave.execute.ship;

import java.util.concurrent.atomic.AtomicLong;

/** The room for shipped rows that all clients of a router share. */
public final class Depot {
    final ShippingLimits limits;

    /** For arrays, which go to disk when it is used up. */
    final Room memory = new Room(Runtime.getRuntime().maxMemory() / 8);

    /** For values that the planner reads, which take several times their size once they are decoded. */
    final Room planning = new Room(Runtime.getRuntime().maxMemory() / 8);

    final Room disk;

    public Depot(ShippingLimits limits) {
        this.limits = limits;
        disk = new Room(limits.spooled());
    }

    /** A number of bytes to take from and give back to. */
    record Room(long size, AtomicLong taken) {
        Room(long size) {
            this(size, new AtomicLong());
        }

        boolean tryTake(long bytes) {
            if (taken.addAndGet(bytes) <= size) {
                return true;
            }
            giveBack(bytes);
            return false;
        }

        void giveBack(long bytes) {
            taken.addAndGet(-bytes);
        }
    }
}
