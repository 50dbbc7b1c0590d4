package dev.cleave.cli;

import java.util.ArrayDeque;
import java.util.Deque;

/** Things to undo, last first. All are undone even if some fail. */
final class Resources implements AutoCloseable {
    private final Deque<Runnable> actions = new ArrayDeque<>();

    void onClose(Runnable action) {
        actions.push(action);
    }

    @Override
    public void close() {
        Runnable action = actions.poll();
        if (action != null) {
            try {
                action.run();
            } finally {
                close();
            }
        }
    }
}
