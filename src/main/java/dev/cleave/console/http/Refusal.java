package dev.cleave.console.http;

import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Map;

/** Ends a request with a status and {@code {"error": message}}. */
public final class Refusal extends RuntimeException {
    private final HttpResponseStatus status;
    private final String reason;
    private final Map<String, String> headers;

    public Refusal(HttpResponseStatus status, String reason) {
        this(status, reason, Map.of());
    }

    public Refusal(HttpResponseStatus status, String reason, Map<String, String> headers) {
        super(reason, null, false, false);
        this.status = status;
        this.reason = reason;
        this.headers = headers;
    }

    public HttpResponseStatus status() {
        return status;
    }

    Response response() {
        Response response = Response.json(Map.of("error", reason)).withStatus(status);
        for (Map.Entry<String, String> header : headers.entrySet()) {
            response = response.withHeader(header.getKey(), header.getValue());
        }
        return response;
    }
}
