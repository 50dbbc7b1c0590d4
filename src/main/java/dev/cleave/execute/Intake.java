package dev.cleave.execute;

import dev.cleave.execute.rows.Postponed;
import dev.cleave.execute.rows.Rows;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs reads to their end, taking rows from whichever node has some. Each node goes through its own in order. */
final class Intake {
    private final Watch watch;
    private final Map<String, Queue<Read>> queues = new LinkedHashMap<>();
    private final Semaphore bell = new Semaphore(0);

    Intake(Watch watch) {
        this.watch = watch;
    }

    /** The result has the read's columns and tag, once {@link #finish} has run. */
    Rows add(String node, Supplier<NodeRows> start, Consumer<byte[]> sink) {
        Read read = new Read(start, sink);
        queues.computeIfAbsent(node, absent -> new ArrayDeque<>()).add(read);
        return new Postponed(read::rows);
    }

    void finish() {
        try {
            while (!queues.isEmpty()) {
                bell.drainPermits();
                boolean moved = false;
                for (Queue<Read> queue : queues.values()) {
                    moved |= advance(queue);
                }
                queues.values().removeIf(Queue::isEmpty);
                if (!moved) {
                    awaitAnswers();
                }
                watch.check();
            }
        } finally {
            queues.values().forEach(queue -> queue.forEach(Read::silence));
        }
    }

    private static boolean advance(Queue<Read> queue) {
        Read read = queue.element();
        boolean moved = read.rows().takeArrived(read.sink);
        if (read.rows().isOver()) {
            queue.remove().silence();
            return true;
        }
        return moved;
    }

    private void awaitAnswers() {
        try {
            bell.tryAcquire(Watch.PERIOD.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("the router is stopping", stop);
        }
    }

    private final class Read {
        final Supplier<NodeRows> start;
        final Consumer<byte[]> sink;
        private @Nullable NodeRows started;

        Read(Supplier<NodeRows> start, Consumer<byte[]> sink) {
            this.start = start;
            this.sink = sink;
        }

        NodeRows rows() {
            if (started == null) {
                started = start.get();
                started.ring(bell);
            }
            return started;
        }

        void silence() {
            if (started != null) {
                started.ring(null);
            }
        }
    }
}
