package dev.cleave.testing;

import dev.cleave.admin.Administration;
import dev.cleave.cache.CacheFigures;
import dev.cleave.catalog.Catalog;
import dev.cleave.console.Console;
import dev.cleave.console.ConsoleOptions;
import dev.cleave.node.NodeUrl;
import dev.cleave.router.Router;
import dev.cleave.router.RouterOptions;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** A router in this JVM, on a free loopback port. */
public final class TestRouter implements AutoCloseable {
    private final Catalog catalog;
    private final Administration administration;
    private final Router router;
    private final NodeUrl url;

    public TestRouter(NodeUrl home, UnaryOperator<RouterOptions> options) {
        Leaks.watch();
        catalog = Catalog.open(home);
        administration = new Administration(catalog);
        InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        router = Router.start(catalog, administration, options.apply(RouterOptions.defaults(anyPort)));
        url = NodeUrl.of(
                anyPort.getHostString(), router.address().getPort(), home.user(), home.password(), home.database());
    }

    /** For the superuser. */
    public NodeUrl url() {
        return url;
    }

    public CacheFigures cacheFigures() {
        return router.census().cache();
    }

    public Wire connect() {
        return Wire.connect(url);
    }

    public int drain(Duration patience) {
        return router.drain(patience);
    }

    /** A console on a free loopback port, which the caller closes. */
    public Console console(Supplier<SslContext> tls) throws IOException {
        InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        return new Console(new ConsoleOptions(anyPort, List.of(), tls), catalog, router.address(), router::census);
    }

    @Override
    public void close() {
        router.close();
        administration.close();
        catalog.close();
    }
}
