package dev.cleave.console;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** Serves {@code /health}. */
public final class Console implements AutoCloseable {
    private static final int THREADS = 16;

    private final HttpServer server;
    private final Supplier<Health> health;
    private final ExecutorService threads = Executors.newFixedThreadPool(THREADS);

    private Console(HttpServer server, Supplier<Health> health) {
        this.server = server;
        this.health = health;
    }

    public static Console start(InetSocketAddress address, Supplier<Health> health) throws IOException {
        // The JDK has no other way to say that a request may not take for ever to arrive.
        System.getProperties().putIfAbsent("sun.net.httpserver.maxReqTime", "5");
        Console console = new Console(HttpServer.create(address, 0), health);
        console.server.setExecutor(console.threads);
        console.server.createContext("/", console::answer);
        console.server.start();
        return console;
    }

    public InetSocketAddress address() {
        return server.getAddress();
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            String method = exchange.getRequestMethod();
            if (!"/health".equals(exchange.getRequestURI().getPath())) {
                send(exchange, HttpURLConnection.HTTP_NOT_FOUND, Map.of("error", "no such page; try /health"));
            } else if (!method.equals("GET") && !method.equals("HEAD")) {
                exchange.getResponseHeaders().set("Allow", "GET, HEAD");
                send(exchange, HttpURLConnection.HTTP_BAD_METHOD, Map.of("error", "use GET or HEAD"));
            } else {
                Health now = health.get();
                send(exchange, now.healthy() ? HttpURLConnection.HTTP_OK : HttpURLConnection.HTTP_UNAVAILABLE, now);
            }
        }
    }

    private static void send(HttpExchange exchange, int status, Object content) throws IOException {
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.getResponseHeaders().set("Cache-Control", "no-store");
        if (exchange.getRequestMethod().equals("HEAD")) {
            exchange.sendResponseHeaders(status, -1);
            return;
        }
        byte[] body = Json.MAPPER.writeValueAsBytes(content);
        exchange.sendResponseHeaders(status, body.length);
        exchange.getResponseBody().write(body);
    }

    /** Jackson is slow to load, so it waits for the first request. */
    private static final class Json {
        static final ObjectMapper MAPPER = new ObjectMapper();
    }
}
