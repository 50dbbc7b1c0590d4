package dev.cleave.console.http;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.ssl.SslContext;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads requests on one event loop of its own, and has threads answer them. */
public final class Server implements AutoCloseable {
    public static final int MAX_CONNECTIONS = 256;

    private static final int MAX_BODY_BYTES = 16 << 10;
    /** Browsers send along the cookies of every other program on the same host. */
    private static final int MAX_HEADER_BYTES = 32 << 10;

    private final EventLoopGroup loop =
            new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("cleave-http"), NioIoHandler.newFactory());
    private final ExecutorService threads =
            Executors.newCachedThreadPool(new DefaultThreadFactory("cleave-console", true));
    /** The oldest is first. Only the loop touches it. */
    private final Set<Visit> visits = new LinkedHashSet<>();

    private final Channel listener;

    /** The site may wait, and may throw a {@link Refusal}. */
    public Server(InetSocketAddress address, @Nullable Supplier<SslContext> tls, Function<Request, Response> site)
            throws IOException {
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channel(NioServerSocketChannel.class)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        if (tls != null) {
                            channel.pipeline().addLast(tls.get().newHandler(channel.alloc()));
                        }
                        admit(channel, new Visit(channel, site, threads));
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            close();
            throw new IOException(bound.cause().getMessage(), bound.cause());
        }
        listener = bound.channel();
    }

    public InetSocketAddress address() {
        return (InetSocketAddress) listener.localAddress();
    }

    @Override
    public void close() {
        loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
        threads.shutdownNow();
    }

    /** With no room, the client that has dawdled longest goes, so that slow ones cannot keep a health check out. */
    private void admit(Channel channel, Visit visit) {
        channel.pipeline()
                .addLast(
                        new HttpServerCodec(new HttpDecoderConfig().setMaxHeaderSize(MAX_HEADER_BYTES)),
                        new HttpObjectAggregator(MAX_BODY_BYTES),
                        visit);
        visits.add(visit);
        channel.closeFuture().addListener(closed -> visits.remove(visit));
        if (visits.size() > MAX_CONNECTIONS) {
            Visit slowest =
                    visits.stream().filter(Visit::waitsForClient).findFirst().orElse(visit);
            visits.remove(slowest);
            slowest.end();
        }
    }
}
