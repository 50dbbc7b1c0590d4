package dev.cleave.router;

import dev.cleave.execute.Executor;
import dev.cleave.model.Cluster;
import dev.cleave.node.Credentials;
import dev.cleave.node.Pools;
import dev.cleave.node.Transport;
import dev.cleave.outbox.Sessions;
import dev.cleave.session.Client;
import dev.cleave.session.Connections;
import dev.cleave.session.Session;
import dev.cleave.transaction.Transaction;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.util.ReferenceCountUtil;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** What a {@link Conversation} is to a client, for work that the router starts itself and runs on the caller's thread. */
final class InnerSessions implements Sessions {
    private final Shared shared;
    private final Pools pools;
    private final Transport transport;

    InnerSessions(Shared shared, Pools pools, Transport transport) {
        this.transport = transport;
        this.shared = shared;
        this.pools = pools;
    }

    @Override
    public void run(Credentials credentials, Map<String, String> settings, Consumer<Open> work) {
        EventLoop loop = pools.loop();
        // It is never connected. A session's timers run on the loop of its client's channel.
        Channel nowhere = new Bootstrap()
                .group(loop)
                .channel(transport.socket())
                .handler(new Discard())
                .register()
                .syncUninterruptibly()
                .channel();
        Client client = new Client(nowhere);
        Connections connections = new Connections(pools, credentials);
        loop.execute(() -> shared.deadlocks().watch(loop, connections));
        try {
            Map<String, String> startup = new HashMap<>(settings);
            startup.put(
                    "database", shared.services().catalog().url(Cluster.HOME).database());
            run(shared.logins().open(client, connections, credentials.role(), startup), work);
        } finally {
            client.out().take().release();
            loop.execute(() -> {
                shared.deadlocks().forget(loop, connections);
                connections.closeAll();
                nowhere.close();
            });
        }
    }

    private void run(Session session, Consumer<Open> work) {
        Transaction transaction = new Transaction(
                shared.services().catalog().current().id(), session, shared.gate(), shared.stragglers());
        Executor executor = new Executor(shared.services(), session, transaction);
        try {
            work.accept(new Open(session, transaction, executor));
            transaction.rollBack(false);
        } catch (RuntimeException failure) {
            RuntimeException explained = session.connections().explain(Failures.forClient(failure));
            transaction.fail();
            throw explained;
        } finally {
            executor.close();
        }
    }

    private static final class Discard extends ChannelOutboundHandlerAdapter {
        @Override
        public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
            ReferenceCountUtil.release(message);
            promise.trySuccess();
        }
    }
}
