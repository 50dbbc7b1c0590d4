package dev.cleave.catalog;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import dev.cleave.partition.Position;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/** JSON in base64, as {@code cleave.pack} writes it. It passes unharmed through any client encoding. Positions are in hexadecimal. */
public final class Packed {
    private static final ObjectMapper JSON = new ObjectMapper()
            .registerModule(new SimpleModule()
                    .addSerializer(Position.class, ToStringSerializer.instance)
                    .addDeserializer(Position.class, new JsonDeserializer<>() {
                        @Override
                        public Position deserialize(JsonParser in, DeserializationContext context) throws IOException {
                            return Position.ofHex(in.getText());
                        }
                    }));

    private Packed() {}

    public static <T> T read(@Nullable String packed, TypeReference<T> type) {
        return read(bytes(packed), type);
    }

    static byte[] bytes(@Nullable String packed) {
        return Base64.getMimeDecoder().decode(requireNonNull(packed));
    }

    static <T> T read(byte[] json, TypeReference<T> type) {
        try {
            return JSON.readValue(json, type);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static String write(Object value) {
        try {
            return Base64.getEncoder().encodeToString(JSON.writeValueAsBytes(value));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
