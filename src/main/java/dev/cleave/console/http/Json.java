package dev.cleave.console.http;

import static io.netty.handler.codec.http.HttpResponseStatus.BAD_REQUEST;
import static io.netty.handler.codec.http.HttpResponseStatus.UNSUPPORTED_MEDIA_TYPE;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Objects;

/** The bodies of requests and answers. */
public final class Json {
    private static final ObjectMapper MAPPER = new ObjectMapper();

    private Json() {}

    /**
     * A string field of the request's body. Demanding JSON's media type keeps out the forms of other sites, which cannot
     * send it.
     */
    public static String field(Request request, String name) {
        if (!Objects.toString(request.header("Content-Type"), "").matches("(?i)application/json\\s*(;.*)?")) {
            throw new Refusal(UNSUPPORTED_MEDIA_TYPE, "the body must be application/json");
        }
        JsonNode field;
        try {
            field = MAPPER.readTree(request.body()).path(name);
        } catch (IOException e) {
            // Jackson's message would quote the body, and with it a password.
            throw new Refusal(BAD_REQUEST, "the body is not valid JSON");
        }
        if (!field.isTextual() || field.textValue().contains("\0")) {
            throw new Refusal(BAD_REQUEST, "\"" + name + "\" must be a string without NUL");
        }
        return field.textValue();
    }

    public static ObjectNode parse(String object) {
        try {
            return MAPPER.readValue(object, ObjectNode.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static ObjectNode tree(Record content) {
        return MAPPER.valueToTree(content);
    }

    static byte[] write(Object content) {
        try {
            return MAPPER.writeValueAsBytes(content);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
