package dev.cleave.console.http;

import static io.netty.handler.codec.http.HttpResponseStatus.METHOD_NOT_ALLOWED;
import static io.netty.handler.codec.http.HttpResponseStatus.NOT_FOUND;
import static io.netty.handler.codec.http.HttpResponseStatus.SERVICE_UNAVAILABLE;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.Function;

/** Finds the page for a request. Each has its own limit of requests at once, so one that is stuck holds up no other. */
public final class Routes implements Function<Request, Response> {
    private record Route(String method, Semaphore vacancies, Function<Request, Response> page) {}

    private final Map<String, Route> routes = new HashMap<>();

    /** A route for GET also serves HEAD. */
    public void add(String method, String path, int atOnce, Function<Request, Response> page) {
        routes.put(path, new Route(method, new Semaphore(atOnce), page));
    }

    @Override
    public Response apply(Request request) {
        Route route = routes.get(request.path());
        if (route == null) {
            throw new Refusal(NOT_FOUND, "no such page; try /, /health, /healthz or /metrics");
        }
        if (!route.method().equals(request.method().equals("HEAD") ? "GET" : request.method())) {
            String allowed = route.method().equals("GET") ? "GET, HEAD" : route.method();
            throw new Refusal(METHOD_NOT_ALLOWED, "use " + allowed.replace(",", " or"), Map.of("Allow", allowed));
        }
        if (!route.vacancies().tryAcquire()) {
            throw new Refusal(SERVICE_UNAVAILABLE, "too many requests are waiting", Map.of("Retry-After", "1"));
        }
        try {
            return route.page().apply(request);
        } finally {
            route.vacancies().release();
        }
    }
}
