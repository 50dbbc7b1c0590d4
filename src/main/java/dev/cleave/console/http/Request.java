package dev.cleave.console.http;

import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * A request that has arrived whole.
 *
 * @param path as it was sent, without the query
 */
public record Request(InetAddress peer, String method, String path, HttpHeaders headers, byte[] body) {
    public @Nullable String header(String name) {
        return headers.get(name);
    }
}
