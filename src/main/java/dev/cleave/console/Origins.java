package dev.cleave.console;

import static io.netty.handler.codec.http.HttpResponseStatus.FORBIDDEN;
import static io.netty.handler.codec.http.HttpResponseStatus.MISDIRECTED_REQUEST;

import dev.cleave.console.http.Refusal;
import dev.cleave.console.http.Request;
import io.netty.util.NetUtil;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** Keeps other sites from using an administrator's browser to reach the console. */
final class Origins {
    private final List<String> names;
    private final boolean encrypted;

    /** Under TLS a browser holds the host's name against the certificate, so any name will do. */
    Origins(List<String> names, boolean encrypted) {
        this.names = names;
        this.encrypted = encrypted;
    }

    /** A site can point its own name at this address, and the browser then takes the console for a part of that site. */
    void requireOwnHost(Request request) {
        String host = Objects.requireNonNullElse(request.header("Host"), "localhost")
                .replaceFirst(":\\d*$", "")
                .toLowerCase(Locale.ROOT);
        boolean own = encrypted
                || host.equals("localhost")
                || NetUtil.isValidIpV4Address(host)
                || NetUtil.isValidIpV6Address(host)
                || names.stream().anyMatch(host::equalsIgnoreCase);
        if (!own) {
            throw new Refusal(
                    MISDIRECTED_REQUEST, "the console does not know this host name; allow it with --http-name");
        }
    }

    /** Browsers say who asks. Other programs say nothing, and act for nobody but themselves. */
    void requireOwnPage(Request request) {
        String site = request.header("Sec-Fetch-Site");
        String origin = request.header("Origin");
        boolean own = site != null
                ? site.equals("same-origin")
                : origin == null || origin.replaceFirst("^https?://", "").equalsIgnoreCase(request.header("Host"));
        if (!own) {
            throw new Refusal(FORBIDDEN, "requests from other sites are refused");
        }
    }
}
