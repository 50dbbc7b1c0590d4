package dev.cleave.wire;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * A parameter in binary that need not fit in memory.
 *
 * @param pieces hands over its bytes in order, each piece valid only during that call
 */
public record LongValue(long length, Consumer<Consumer<ByteBuffer>> pieces) {}
