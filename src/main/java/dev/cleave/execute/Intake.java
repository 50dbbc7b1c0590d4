package dev.cleave.execute;

import dev.cleave.execute.rows.Concatenated;
import dev.cleave.execute.rows.Postponed;
import dev.cleave.execute.rows.Rows;
import dev.cleave.execute.ship.Shipments;
import dev.cleave.plan.Plan.Task;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs reads to their end, taking rows from whichever node has some. Each node goes through its own in order. */
final class Intake {
    private final Tasks tasks;
    private final Map<String, Queue<Read>> queues = new LinkedHashMap<>();
    private final List<Scan> scans = new ArrayList<>();
    private final Semaphore bell = new Semaphore(0);

    Intake(Tasks tasks) {
        this.tasks = tasks;
    }

    /**
     * The result has the columns and the tag of the reads, once {@link #finish} has run.
     *
     * @param sinks gives each read a place for its rows
     */
    Rows add(List<Task> reads, Shipments shipped, Output output, Supplier<Consumer<byte[]>> sinks) {
        tasks.loadOids(reads);
        scans.addAll(Scan.of(reads, shipped, output));
        List<Rows> parts = new ArrayList<>();
        for (Task task : reads) {
            Read read = new Read(() -> tasks.start(task, shipped, output), sinks.get());
            queues.computeIfAbsent(task.node(), absent -> new ArrayDeque<>()).add(read);
            parts.add(new Postponed(read::rows));
        }
        return new Concatenated(parts, List.of());
    }

    void finish() {
        tasks.bindTogether(scans, true);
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
                tasks.watch().check();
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
