package dev.cleave.session;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.node.Mailbox;
import dev.cleave.wire.Backend;
import dev.cleave.wire.Encoding;
import dev.cleave.wire.Frontend;
import dev.cleave.wire.Notification;
import dev.cleave.wire.Responses;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import org.jspecify.annotations.Nullable;

/** The socket of a client: messages that wait their turn, and answers that wait to be sent. */
public final class Client {
    private static final int BATCH_BYTES = 32 * 1024;

    private final Channel channel;
    private final Mailbox<Frontend> inbox;
    private final Responses out;
    private Encoding encoding = Encoding.UTF8;

    public Client(Channel channel) {
        this.channel = channel;
        inbox = new Mailbox<>(channel, Frontend::weight);
        out = new Responses(channel.alloc());
    }

    public Channel channel() {
        return channel;
    }

    public Mailbox<Frontend> inbox() {
        return inbox;
    }

    public Responses out() {
        return out;
    }

    public Encoding encoding() {
        return encoding;
    }

    void speak(Encoding encoding) {
        this.encoding = encoding;
    }

    /** Sends the answers so far. A worker then waits until the client has room for more; an event loop does not. */
    public void flush() {
        if (out.size() == 0) {
            return;
        }
        if (channel.eventLoop().inEventLoop()) {
            channel.writeAndFlush(out.take(), channel.voidPromise());
        } else {
            ChannelFuture written = channel.writeAndFlush(out.take());
            while (!channel.isWritable() && !written.awaitUninterruptibly(100)) {
                // A client that stays unwritable is closed, which fails the write.
            }
        }
    }

    public void flushIfFull() {
        if (out.size() >= BATCH_BYTES) {
            flush();
        }
    }

    public void error(SqlError error) {
        out.report(Backend.ERROR, "ERROR", error, encoding);
    }

    public void warning(String state, String message) {
        out.report(Backend.NOTICE, "WARNING", new SqlError(state, message), encoding);
    }

    public void notice(String message) {
        out.report(Backend.NOTICE, "NOTICE", new SqlError(SqlState.SUCCESSFUL_COMPLETION, message), encoding);
        flush();
    }

    /** Passes on a node's notice. */
    public void notice(Backend notice) {
        out.message(notice.type(), notice.body());
        flush();
    }

    /** Sends as many notifications as the client has room for. Called on the event loop. */
    public void deliver(Subscription subscription) {
        Notification next;
        while (channel.isWritable() && (next = subscription.poll()) != null) {
            out.notification(next, encoding);
            flushIfFull();
        }
    }

    /** Tells the client why, and hangs up. */
    public void dismiss(SqlError cause) {
        out.report(Backend.ERROR, "FATAL", cause, encoding);
        channel.writeAndFlush(out.take()).addListener(ChannelFutureListener.CLOSE);
    }

    /** Waits for the next piece of a COPY from the client. Null is its end; a client that gives up is an error. */
    public byte @Nullable [] receiveCopyData() {
        while (true) {
            Frontend message = inbox.take();
            if (message instanceof Frontend.CopyData data) {
                return data.bytes();
            } else if (message instanceof Frontend.CopyDone) {
                return null;
            } else if (message instanceof Frontend.CopyFail fail) {
                throw new SqlError(SqlState.QUERY_CANCELED, "COPY from stdin failed: " + fail.reason());
            } else if (!(message instanceof Frontend.Sync || message instanceof Frontend.Flush)) {
                SqlError error = message instanceof Frontend.Malformed malformed
                        ? malformed.error()
                        : new SqlError(SqlState.PROTOCOL_VIOLATION, "unexpected message during COPY from stdin");
                dismiss(error);
                throw error;
            }
        }
    }
}
