package dev.cleave.benchmark;

import dev.cleave.admin.Administration;
import dev.cleave.catalog.Catalog;
import dev.cleave.embedded.Binaries;
import dev.cleave.embedded.DataFolder;
import dev.cleave.embedded.EmbeddedNode;
import dev.cleave.embedded.Folders;
import dev.cleave.heat.Heat;
import dev.cleave.node.AdminConnection;
import dev.cleave.node.NodeUrl;
import dev.cleave.router.Router;
import dev.cleave.router.RouterOptions;
import dev.cleave.router.Ungated;
import dev.cleave.sql.Quote;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * One PostgreSQL, and a router before a few more, all with default settings. Their data stays in a folder for the next
 * run, with a file that has each server's URL.
 */
final class Testbed implements AutoCloseable {
    private final Deque<Runnable> closing = new ArrayDeque<>();
    private final Path folder;
    private final boolean running;
    private final NodeUrl home;

    final NodeUrl single;
    final NodeUrl cleave;

    /** If another process keeps the servers {@code running}, only a router is started. */
    Testbed(Path folder, boolean running) throws IOException {
        this(folder, running, 3);
    }

    private Testbed(Path folder, boolean running, int nodes) throws IOException {
        this.folder = folder;
        this.running = running;
        Folders.createPrivate(folder);
        single = server("single");
        home = server("home");
        Map<String, NodeUrl> others = new TreeMap<>();
        for (int number = 2; number <= nodes; number++) {
            others.put("n" + number, server("n" + number));
        }
        cleave = router(true);
        try (AdminConnection connection = AdminConnection.open(cleave)) {
            others.forEach((name, url) -> {
                if (connection.value("SELECT 1 FROM cleave.nodes WHERE name = " + Quote.literal(name)) == null) {
                    connection.run(
                            "CALL cleave.add_node('%s', %s)".formatted(name, Quote.literal(url.textWithPassword())));
                }
            });
        }
    }

    /** One whose data goes when it closes. */
    static Testbed temporary(int nodes) throws IOException {
        Path folder = Files.createTempDirectory("cleave-benchmark-");
        Testbed testbed = new Testbed(folder, false, nodes);
        testbed.closing.addLast(() -> Folders.delete(folder));
        return testbed;
    }

    NodeUrl urlOf(String node) throws IOException {
        return NodeUrl.parse(Files.readString(folder.resolve(node + ".url")));
    }

    /** Starts a further router. */
    NodeUrl router(boolean withGate) {
        return router(withGate, new Heat(System::nanoTime));
    }

    NodeUrl router(boolean withGate, Heat heat) {
        Catalog catalog = Catalog.open(home);
        closing.push(catalog::close);
        Administration administration = new Administration(catalog, heat);
        closing.push(administration::close);
        RouterOptions options = RouterOptions.defaults(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        Router router = withGate
                ? Router.start(catalog, administration, options)
                : Ungated.start(catalog, administration, options);
        closing.push(router::close);
        return NodeUrl.of(EmbeddedNode.HOST, router.address().getPort(), home.user(), home.password(), home.database());
    }

    private NodeUrl server(String name) throws IOException {
        Path data = folder.resolve(name);
        Path urlFile = folder.resolve(name + ".url");
        if (Files.notExists(urlFile)) {
            String password = Files.exists(folder.resolve("single.url")) ? single.password() : DataFolder.newPassword();
            DataFolder.create(Binaries.unpack(), data, password);
            NodeUrl url = NodeUrl.of(
                    EmbeddedNode.HOST, EmbeddedNode.freePort(), DataFolder.POSTGRES, password, DataFolder.POSTGRES);
            Files.writeString(urlFile, url.textWithPassword());
        }
        String text = Files.readString(urlFile);
        NodeUrl url = NodeUrl.parse(text);
        if (!running) {
            int port = URI.create(text).getPort();
            EmbeddedNode node = new EmbeddedNode(Binaries.unpack(), data, port, url.password(), List.of());
            closing.push(node::stop);
            node.start();
        }
        return url;
    }

    @Override
    public void close() {
        closing.forEach(Runnable::run);
    }
}
