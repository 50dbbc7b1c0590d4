package dev.cleave.node;

import dev.cleave.error.SqlError;
import dev.cleave.error.SqlState;
import dev.cleave.wire.Requests;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.AttributeKey;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.postgresql.jdbc.SslMode;

/** Asks a node for TLS on a new channel, and leaves the channel once that is settled. */
final class NodeTls extends SimpleChannelInboundHandler<ByteBuf> {
    static final String NOT_OFFERED = "the server does not support SSL";

    /** A close must not wait long for a node that has stopped reading. */
    private static final long FAREWELL_MILLIS = 200;

    /** On a channel that is encrypted. */
    private static final AttributeKey<NodeTls> TERMS = AttributeKey.valueOf(NodeTls.class, "terms");

    private final Channel channel;
    private final InetSocketAddress server;
    private final Encryption encryption;
    private final CompletableFuture<Channel> settled = new CompletableFuture<>();
    private boolean accepted;

    private NodeTls(Channel channel, InetSocketAddress server, Encryption encryption) {
        this.channel = channel;
        this.server = server;
        this.encryption = encryption;
    }

    /** Completes on the channel's loop. The caller limits the time, and closes the channel after a failure. */
    static CompletableFuture<Channel> negotiate(Channel channel, InetSocketAddress server, Encryption encryption) {
        if (encryption.mode() == SslMode.DISABLE) {
            return CompletableFuture.completedFuture(channel);
        }
        NodeTls tls = new NodeTls(channel, server, encryption);
        channel.pipeline().addLast(tls);
        channel.writeAndFlush(Unpooled.wrappedBuffer(Requests.forTls()));
        return tls.settled;
    }

    /** Encrypts a second channel to the same server if the model is encrypted. */
    static CompletableFuture<Channel> negotiateLike(Channel model, Channel channel) {
        NodeTls terms = model.attr(TERMS).get();
        return terms == null
                ? CompletableFuture.completedFuture(channel)
                : negotiate(channel, terms.server, terms.encryption);
    }

    /** Whatever follows the one byte has come in the clear, so it must never pass for a part of the session. */
    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf in) {
        byte answer = accepted || in.readableBytes() != 1 ? 0 : in.readByte();
        if (answer == 'S') {
            accepted = true;
            CompletableFuture.supplyAsync(
                            () -> encryption.context().createSSLEngine(server.getHostString(), server.getPort()))
                    .thenAcceptAsync(this::shakeHands, channel.eventLoop())
                    .whenCompleteAsync(
                            (started, failure) -> Optional.ofNullable(failure).ifPresent(this::fail),
                            channel.eventLoop());
        } else if (answer != 'N') {
            fail(problem("its answer to the request for TLS is not PostgreSQL's"));
        } else if (encryption.mode().requireEncryption()) {
            fail(problem(NOT_OFFERED));
        } else {
            succeed();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        fail(problem("it did not answer, or closed the connection"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        fail(cause);
    }

    private void shakeHands(SSLEngine engine) {
        if (settled.isDone()) {
            return;
        }
        engine.setUseClientMode(true);
        SslHandler handler = new SslHandler(engine);
        handler.setHandshakeTimeoutMillis(0);
        handler.setCloseNotifyFlushTimeoutMillis(FAREWELL_MILLIS);
        handler.handshakeFuture().addListener(handshake -> {
            if (!handshake.isSuccess()) {
                fail(handshake.cause());
                return;
            }
            try {
                encryption.checkName(server.getHostString(), engine.getSession());
                channel.attr(TERMS).set(this);
                succeed();
            } catch (SSLPeerUnverifiedException e) {
                fail(e);
            }
        });
        channel.pipeline().addFirst(handler);
    }

    private void succeed() {
        channel.pipeline().remove(this);
        settled.complete(channel);
    }

    private void fail(Throwable failure) {
        String distrust = Encryption.distrust(failure);
        settled.completeExceptionally(distrust == null ? failure : problem(distrust));
    }

    private static SqlError problem(String reason) {
        return new SqlError(SqlState.CANNOT_CONNECT, reason).withHint("See sslmode in the node's URL.");
    }
}
