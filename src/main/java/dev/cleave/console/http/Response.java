package dev.cleave.console.http;

import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.HashMap;
import java.util.Map;

/** An answer, which is sent whole. */
public record Response(HttpResponseStatus status, Map<String, String> headers, byte[] body) {
    public static Response of(String type, byte[] body) {
        return new Response(HttpResponseStatus.OK, Map.of("Content-Type", type), body);
    }

    public static Response json(Object content) {
        return of("application/json", Json.write(content));
    }

    public Response withStatus(HttpResponseStatus other) {
        return new Response(other, headers, body);
    }

    public Response withHeader(String name, String value) {
        Map<String, String> more = new HashMap<>(headers);
        more.put(name, value);
        return new Response(status, more, body);
    }
}
