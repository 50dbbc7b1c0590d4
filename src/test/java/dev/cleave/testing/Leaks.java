package dev.cleave.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.util.ResourceLeakDetector;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Collects the buffers that became garbage without being released. */
public final class Leaks {
    private static final Queue<String> FOUND = new ConcurrentLinkedQueue<>();

    private Leaks() {}

    static void watch() {
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
        ByteBufUtil.setLeakListener((type, records) -> FOUND.add(type + records));
    }

    /** Netty looks for leaks when it allocates. */
    public static void assertNone() {
        System.gc();
        ByteBufAllocator.DEFAULT.ioBuffer().release();
        assertThat(FOUND).as("leaked buffers").isEmpty();
    }
}
