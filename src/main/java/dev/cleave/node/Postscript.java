package dev.cleave.node;

import dev.cleave.wire.Backend;
import dev.cleave.wire.DataRow;
import dev.cleave.wire.Encoding;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call that follows one statement in its exchange, at no round trip of its own. Whoever reads the answers sees that
 * statement alone, which completes only if the call does too.
 */
public final class Postscript {
    private final Call call;
    private final List<List<@Nullable String>> rows = new ArrayList<>();
    private @Nullable ByteBuf completion;

    public Postscript(Call call) {
        this.call = call;
    }

    /** What the call has returned, once the statement has completed. */
    public List<List<@Nullable String>> rows() {
        return rows;
    }

    Call call() {
        return call;
    }

    /** Takes a message that it {@link #claims}. Returns the statement's completion when that is due. */
    @Nullable
    ByteBuf take(byte type, ByteBuf in, int index, int length, Encoding encoding) {
        if (completion == null) {
            completion = Unpooled.wrappedBuffer(ByteBufUtil.getBytes(in, index, length));
        } else if (type == Backend.DATA_ROW) {
            rows.add(DataRow.texts(Listener.copy(type, in, index, length).body(), encoding));
        } else if (type == Backend.COMMAND_COMPLETE) {
            return completion;
        }
        return null;
    }

    /** Whether the message is the statement's completion, or the call's own. */
    boolean claims(byte type) {
        return completion != null ? type != Backend.ERROR && type != Backend.READY : type == Backend.COMMAND_COMPLETE;
    }
}
