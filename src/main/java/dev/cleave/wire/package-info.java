/**
 * PostgreSQL's protocol 3 as values, and their bytes. No I/O.
 *
 * <p>Messages hold heap arrays, so nobody has to release one. Only a {@link dev.cleave.wire.MessageWriter} holds a
 * Netty buffer, and it hands that over whole.
 */
package dev.cleave.wire;
