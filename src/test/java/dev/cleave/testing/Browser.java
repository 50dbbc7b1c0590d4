package dev.cleave.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.security.auth.module.UnixSystem;
import dev.cleave.embedded.Folders;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** One tab of a headless Chromium, driven by its DevTools protocol. One thread uses it. */
public final class Browser implements AutoCloseable {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
            + " --disable-background-networking --disable-component-update --disable-extensions --no-proxy-server"
            + " --hide-scrollbars --remote-debugging-port=0";

    private final Path profile = Files.createTempDirectory("cleave-browser-");
    private final List<String> complaints = new CopyOnWriteArrayList<>();
    private final Process process;
    private WebSocket socket;
    private String tab;
    private volatile CompletableFuture<JsonNode> answer;

    public Browser() throws IOException {
        List<String> command =
                new ArrayList<>(List.of(program().orElseThrow().toString(), "--user-data-dir=" + profile));
        command.addAll(List.of(FLAGS.split(" ", -1)));
        if (new UnixSystem().getUid() == 0) {
            command.add("--no-sandbox");
        }
        process = new ProcessBuilder(command)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectErrorStream(true)
                .start();
        try {
            attach();
        } catch (IOException | RuntimeException | AssertionError failure) {
            close();
            throw failure;
        }
    }

    public static Optional<Path> program() {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(folder -> Path.of(folder, "chromium"))
                .filter(Files::isExecutable)
                .findFirst();
    }

    public void open(String url) {
        call("Page.navigate", Map.of("url", url));
    }

    /** The scheme is "light" or "dark". */
    public void look(int width, int height, double scale, String scheme) {
        call(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", scale, "mobile", false));
        call(
                "Emulation.setEmulatedMedia",
                Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
    }

    /** Types into whatever has the focus. */
    public Browser type(String text) {
        call("Input.insertText", Map.of("text", text));
        return this;
    }

    public Browser press(String key) {
        int code = Map.of("Tab", 9, "Enter", 13, "ArrowRight", 39).get(key);
        String text = key.equals("Enter") ? "\r" : "";
        call(
                "Input.dispatchKeyEvent",
                Map.of("type", "keyDown", "key", key, "windowsVirtualKeyCode", code, "text", text));
        call("Input.dispatchKeyEvent", Map.of("type", "keyUp", "key", key, "windowsVirtualKeyCode", code));
        return this;
    }

    public JsonNode evaluate(String expression) {
        return call("Runtime.evaluate", Map.of("expression", expression, "returnByValue", true))
                .at("/result/value");
    }

    /** Of the elements that match and can be seen. */
    public List<String> texts(String selector) {
        List<String> texts = new ArrayList<>();
        evaluate("[...document.querySelectorAll(%s)].filter(e => e.checkVisibility()).map(e => e.textContent)"
                        .formatted(JSON.valueToTree(selector).toString()))
                .forEach(text -> texts.add(text.asText()));
        return texts;
    }

    /** Waits until a match can be seen with that text in it. */
    public Browser await(String selector, String text) {
        TestCluster.eventually(
                selector + " shows " + text, () -> texts(selector).stream().anyMatch(each -> each.contains(text)));
        return this;
    }

    public byte[] screenshot() {
        return Base64.getDecoder()
                .decode(call("Page.captureScreenshot", Map.of()).path("data").asText());
    }

    /** Uncaught exceptions, and breaches of the page's security policy. */
    public List<String> complaints() {
        return complaints;
    }

    @Override
    public void close() {
        List<ProcessHandle> all = Stream.concat(Stream.of(process.toHandle()), process.descendants())
                .toList();
        all.forEach(ProcessHandle::destroyForcibly);
        process.onExit().join();
        Folders.delete(profile);
    }

    private void attach() throws IOException {
        Path portFile = profile.resolve("DevToolsActivePort");
        TestCluster.eventually("Chromium starts", () -> portFile.toFile().length() > 0);
        socket = HttpClient.newHttpClient()
                .newWebSocketBuilder()
                .buildAsync(URI.create("ws://127.0.0.1:" + String.join("", Files.readAllLines(portFile))), new Inbox())
                .join();
        JsonNode target = call("Target.createTarget", Map.of("url", "about:blank"));
        tab = call("Target.attachToTarget", Map.of("targetId", target.path("targetId"), "flatten", true))
                .path("sessionId")
                .asText();
        call("Runtime.enable", Map.of());
        call("Log.enable", Map.of());
        call("Emulation.setFocusEmulationEnabled", Map.of("enabled", true));
    }

    private JsonNode call(String method, Map<String, Object> parameters) {
        ObjectNode message = JSON.valueToTree(Map.of("id", 1, "method", method, "params", parameters));
        answer = new CompletableFuture<>();
        socket.sendText((tab == null ? message : message.put("sessionId", tab)).toString(), true)
                .join();
        return answer.orTimeout(60, TimeUnit.SECONDS).join().path("result");
    }

    private final class Inbox implements WebSocket.Listener {
        private final StringBuilder text = new StringBuilder();

        @Override
        public CompletionStage<?> onText(WebSocket from, CharSequence part, boolean last) {
            text.append(part);
            if (last) {
                receive(text.toString());
                text.setLength(0);
            }
            from.request(1);
            return null;
        }

        private void receive(String whole) {
            try {
                JsonNode message = JSON.readTree(whole);
                if (message.has("id")) {
                    answer.complete(message);
                } else if (message.path("method").asText().equals("Runtime.exceptionThrown")
                        || message.at("/params/entry/source").asText().equals("security")) {
                    complaints.add(whole);
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
