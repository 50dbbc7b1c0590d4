package dev.cleave.transaction.deadlock;

import dev.cleave.node.ServerProcess;
import java.util.Set;
import java.util.UUID;

/**
 * One unbroken wait of a client that holds more than the connection on which it waits.
 *
 * @param number tells it from the router's other waits
 * @param since in microseconds since 1970
 * @param pool if it waits for a connection, those of which one must come free
 */
record ClientWait(UUID router, long number, long since, Set<ServerProcess> processes, Set<ServerProcess> pool) {}
