package dev.cleave.console.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ServerTest {
    private final CompletableFuture<Boolean> entered = new CompletableFuture<>();
    private final CompletableFuture<Response> release = new CompletableFuture<>();
    private final List<Socket> sockets = new ArrayList<>();
    private Server server;

    @BeforeEach
    void start() throws IOException {
        Routes routes = new Routes();
        routes.add("GET", "/page", 8, request -> Response.json("hello"));
        routes.add("POST", "/echo", 8, request -> Response.json(Json.field(request, "word")));
        routes.add("GET", "/stuck", 1, request -> {
            entered.complete(true);
            return release.join();
        });
        server = new Server(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), null, routes);
    }

    @AfterEach
    void stop() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
        server.close();
    }

    @Test
    void answersOneRequestOfAConnection() throws IOException {
        assertThat(answer("GET /page?x=%zz HTTP/1.1\r\n\r\n".repeat(2)))
                .startsWith("HTTP/1.1 200")
                .containsOnlyOnce("\"hello\"")
                .contains("Content-Security-Policy: default-src 'none'", "Cache-Control: no-store");
        assertThat(answer("HEAD /page HTTP/1.0\r\n\r\n")).contains("200 OK").endsWith("\r\n\r\n");
    }

    @Test
    void saysWhatIsWrongWithARequest() throws IOException {
        assertThat(answer("GET /../page HTTP/1.1\r\n\r\n")).contains("404", "no such page");
        assertThat(answer("DELETE /page HTTP/1.1\r\n\r\n")).contains("405", "Allow: GET, HEAD");
        assertThat(answer("good morning\r\n\r\n")).contains("400", "not HTTP");
        assertThat(answer("GET /" + "x".repeat(5000) + " HTTP/1.1\r\n\r\n")).contains("400", "too long");
        assertThat(answer("POST /echo HTTP/1.1\r\nConnection: close\r\nContent-Length: 20000\r\n\r\n"))
                .contains("413");
        assertThat(post("text/plain", "{\"word\": \"a\"}")).contains("415");
        assertThat(post("application/json", "{\"word\": secret"))
                .contains("400")
                .doesNotContain("secret");
        for (String body : List.of("", "[]", "{\"word\": 1}", "{\"word\": \"a\\u0000\"}", "[".repeat(10_000))) {
            assertThat(post("application/json", body)).startsWith("HTTP/1.1 400");
        }
        assertThat(post("application/json; charset=utf-8", "{\"word\": \"a\"}")).endsWith("\"a\"");
    }

    @Test
    void slowClientsMakeRoomForOthers() throws IOException {
        Socket oldest = send("GET /page HTTP/1.1\r\n");
        for (int i = 0; i < Server.MAX_CONNECTIONS; i++) {
            send("");
        }
        assertThat(answer("GET /page HTTP/1.1\r\n\r\n")).contains("hello");
        oldest.setSoTimeout(2_000);
        assertThat(oldest.getInputStream().read()).isEqualTo(-1);
    }

    @Test
    void aPageThatIsStuckHoldsUpNoOther() throws IOException {
        Socket first = send("GET /stuck HTTP/1.1\r\n\r\n");
        entered.join();
        assertThat(answer("GET /stuck HTTP/1.1\r\n\r\n")).contains("503", "Retry-After");
        assertThat(answer("GET /page HTTP/1.1\r\n\r\n")).contains("hello");
        release.complete(Response.json("at last"));
        assertThat(new String(first.getInputStream().readAllBytes(), ISO_8859_1))
                .contains("at last");
    }

    private String post(String type, String body) throws IOException {
        return answer("POST /echo HTTP/1.1\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s"
                .formatted(type, body.length(), body));
    }

    private String answer(String request) throws IOException {
        return new String(send(request).getInputStream().readAllBytes(), ISO_8859_1);
    }

    private Socket send(String text) throws IOException {
        Socket socket =
                new Socket(server.address().getAddress(), server.address().getPort());
        sockets.add(socket);
        socket.getOutputStream().write(text.getBytes(ISO_8859_1));
        return socket;
    }
}
