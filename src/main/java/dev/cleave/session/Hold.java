package dev.cleave.session;

import dev.cleave.node.ServerProcess;
import java.util.Map;
import java.util.Set;

/**
 * What a client holds while it waits for something else, which no single node can see. Two equal values show that the
 * client has not moved in between.
 *
 * @param exchanges for each of its connections, how many exchanges have been started on it
 * @param pool if it waits for a connection, those of which one must come free
 */
public record Hold(Map<ServerProcess, Long> exchanges, Set<ServerProcess> pool) {}
