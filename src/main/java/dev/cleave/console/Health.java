package dev.cleave.console;

import java.util.Map;

/**
 * The body of {@code /health}.
 *
 * @param healthy the router and all nodes are up
 * @param router whether the listener answers
 * @param nodes by name, whether each accepts a login
 */
public record Health(boolean healthy, State router, Map<String, State> nodes) {
    public enum State {
        UP,
        DOWN
    }

    static Health of(State router, Map<String, State> nodes) {
        return new Health(router == State.UP && !nodes.containsValue(State.DOWN), router, nodes);
    }
}
