package dev.cleave.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cleave.console.http.Request;
import dev.cleave.node.NodeUrl;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Who is let in, and for how long. */
class AdmissionTest {
    private static final NodeUrl LOGIN = NodeUrl.of("127.0.0.1", 6432, "ada", "secret", "shop");

    private Instant now = Instant.EPOCH;

    @Test
    void aSessionEndsWhenIdleOrOld() {
        Sessions sessions = new Sessions(() -> now);
        String idle = sessions.open(LOGIN);
        String busy = sessions.open(LOGIN);
        while (now.isBefore(Instant.EPOCH.plus(Sessions.AGE_LIMIT))) {
            now = now.plus(Sessions.IDLE_LIMIT.dividedBy(2));
            assertThat(sessions.use(busy)).isEqualTo(LOGIN);
            if (now.isAfter(Instant.EPOCH.plus(Sessions.IDLE_LIMIT))) {
                assertThat(sessions.use(idle)).isNull();
            }
        }
        now = now.plusSeconds(1);
        assertThat(sessions.use(busy)).isNull();
    }

    @Test
    void theIdlestSessionMakesRoom() {
        Sessions sessions = new Sessions(() -> now);
        List<String> tokens = IntStream.range(0, Sessions.MOST)
                .mapToObj(i -> sessions.open(LOGIN))
                .toList();
        sessions.use(tokens.get(0));
        sessions.open(LOGIN);
        assertThat(tokens).filteredOn(token -> sessions.use(token) == null).containsExactly(tokens.get(1));
    }

    @Test
    void onlyAnAddressesOwnFailuresCountAgainstItForAMinute() throws UnknownHostException {
        Attempts attempts = new Attempts(() -> now);
        InetAddress guesser = InetAddress.getByAddress(new byte[] {127, 0, 0, 2});
        for (int i = 0; i < Attempts.MOST; i++) {
            attempts.begin(guesser).run();
            attempts.begin(guesser);
        }
        assertThatThrownBy(() -> attempts.begin(guesser)).hasMessageContaining("too many failed logins");
        attempts.begin(InetAddress.getByAddress(new byte[] {127, 0, 0, 3}));
        now = now.plus(Attempts.WINDOW).plus(Duration.ofSeconds(1));
        attempts.begin(guesser);
    }

    @Test
    void withoutTlsOnlyKnownHostNamesAreServed() {
        Origins origins = new Origins(List.of("Router1"), false);
        for (String host : List.of("localhost:6480", "127.0.0.1", "[::1]:6480", "router1:80", "LOCALHOST")) {
            origins.requireOwnHost(request("Host", host));
        }
        for (String host : List.of("other.test:6480", "127.0.0.1.other.test", "localhost.other.test", "")) {
            assertThatThrownBy(() -> origins.requireOwnHost(request("Host", host)))
                    .hasMessageContaining("--http-name");
        }
        new Origins(List.of(), true).requireOwnHost(request("Host", "other.test"));
    }

    @Test
    void otherSitesAreRefused() {
        Origins origins = new Origins(List.of(), false);
        origins.requireOwnPage(request());
        origins.requireOwnPage(request("Host", "localhost:1", "Origin", "http://localhost:1"));
        // As a proxy passes it on.
        origins.requireOwnPage(
                request("Host", "localhost:1", "Origin", "https://a.test", "Sec-Fetch-Site", "same-origin"));
        for (Request foreign : List.of(
                request("Host", "localhost:1", "Origin", "http://localhost:2"),
                request("Host", "localhost:1", "Origin", "null"),
                request("Sec-Fetch-Site", "same-site"),
                request("Sec-Fetch-Site", "cross-site"))) {
            assertThatThrownBy(() -> origins.requireOwnPage(foreign)).hasMessageContaining("other sites");
        }
    }

    private static Request request(String... namesAndValues) {
        HttpHeaders headers = new DefaultHttpHeaders();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            headers.add(namesAndValues[i], namesAndValues[i + 1]);
        }
        return new Request(InetAddress.getLoopbackAddress(), "GET", "/", headers, new byte[0]);
    }
}
