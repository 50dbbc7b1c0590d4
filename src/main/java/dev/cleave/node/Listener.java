package dev.cleave.node;

import dev.cleave.error.SqlError;
import dev.cleave.wire.Backend;
import io.netty.buffer.ByteBuf;

/** Hears a connection's messages on its event loop, as they are read. */
public interface Listener {
    /** The whole message, type and length included, lies at {@code index}, and only until this call returns. */
    void message(byte type, ByteBuf in, int index, int length);

    /** Nothing more has arrived for now. */
    default void readComplete() {}

    void lost(SqlError cause);

    static Backend copy(byte type, ByteBuf in, int index, int length) {
        byte[] body = new byte[length - 5];
        in.getBytes(index + 5, body);
        return new Backend(type, body);
    }
}
