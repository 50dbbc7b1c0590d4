package dev.cleave.node;

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Passes connections on to a loopback port, and keeps the first eight bytes of each, in hexadecimal. */
final class Tap implements AutoCloseable {
    final List<String> openings = new CopyOnWriteArrayList<>();

    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();

    Tap(int target) throws IOException {
        threads.submit((Callable<Void>) () -> {
            while (true) {
                Socket client = listener.accept();
                threads.submit(() -> serve(client, new Socket(InetAddress.getLoopbackAddress(), target)));
            }
        });
    }

    int port() {
        return listener.getLocalPort();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdown();
    }

    private long serve(Socket client, Socket server) throws IOException {
        byte[] opening = client.getInputStream().readNBytes(8);
        openings.add(HexFormat.of().formatHex(opening));
        server.getOutputStream().write(opening);
        threads.submit(() -> pump(server, client));
        return pump(client, server);
    }

    private static long pump(Socket from, Socket to) throws IOException {
        to.setTcpNoDelay(true);
        try (OutputStream out = to.getOutputStream()) {
            return from.getInputStream().transferTo(out);
        }
    }
}
