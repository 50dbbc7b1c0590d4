package dev.cleave.execute.copy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cleave.model.Cluster;
import dev.cleave.node.NodeSql;
import dev.cleave.partition.KeyType;
import dev.cleave.partition.Token;
import dev.cleave.plan.CopyPlanner.Spread;
import dev.cleave.sql.Quote;
import dev.cleave.wire.Encoding;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds the node of each row. A row whose key is invalid goes to home, which says so in PostgreSQL's words. */
final class Keys {
    private static final int VARCHAR_HEADER = 4;
    private static final int MICROSECOND_DIGITS = 6;

    /** A block, since only that can pass over invalid values; a setting carries its result out. */
    private static final String TOKENS = """
            DECLARE
              field pg_catalog.text;
              parsed %s;
              tokens pg_catalog.int8[] := '{}';
            BEGIN
              FOREACH field IN ARRAY ARRAY[%s] LOOP
                BEGIN
                  parsed := field;
                  tokens := pg_catalog.array_append(tokens, %s);
                EXCEPTION WHEN data_exception THEN
                  tokens := pg_catalog.array_append(tokens, NULL);
                END;
              END LOOP;
              PERFORM pg_catalog.set_config('cleave.copy_tokens', tokens::pg_catalog.text, true);
            END""";

    private static final String READ_TOKENS =
            "SELECT pg_catalog.unnest(pg_catalog.current_setting('cleave.copy_tokens')::pg_catalog.int8[])";

    private final Spread spread;
    private final KeyType type;
    private final boolean binary;
    private final @Nullable FieldReader reader;
    private final NodeSql home;

    Keys(Spread spread, Dialect dialect, Encoding encoding, NodeSql home) {
        this.spread = spread;
        this.type = spread.keyType();
        this.binary = dialect.isBinary();
        int index = spread.columns().indexOf(spread.key());
        this.reader = index < 0 ? null : new FieldReader(dialect, encoding, spread.key(), index);
        this.home = home;
    }

    String[] nodesOf(List<Row> rows) {
        String[] nodes = new String[rows.size()];
        if (reader == null) {
            Arrays.fill(nodes, spread.placement().ownerOf(Token.NULL));
            return nodes;
        }
        Map<String, List<Integer>> uncertain = new LinkedHashMap<>();
        for (int i = 0; i < nodes.length; i++) {
            Field key = reader.read(rows.get(i));
            OptionalLong token = token(key, reader);
            nodes[i] = token.isPresent() ? spread.placement().ownerOf(token.getAsLong()) : Cluster.HOME;
            if (token.isEmpty() && mayBeValid(key)) {
                uncertain
                        .computeIfAbsent(new String(key.value(), ISO_8859_1), text -> new ArrayList<>())
                        .add(i);
            }
        }
        if (!uncertain.isEmpty()) {
            askHome(uncertain, nodes);
        }
        return nodes;
    }

    /** Hot. */
    private OptionalLong token(Field key, FieldReader reader) {
        if (key.kind() != Field.Kind.VALUE) {
            return key.kind() == Field.Kind.NULL ? OptionalLong.of(Token.NULL) : OptionalLong.empty();
        } else if (type == KeyType.TEXT) {
            return type.tokenOfBinary(cut(binary ? reader.toUtf8(key.value()) : key.value()));
        } else if (binary) {
            return type.tokenOfBinary(rounded(key.value()));
        }
        String text = new String(key.value(), ISO_8859_1);
        boolean mayBeRounded = spread.keyModifier() >= 0 && text.indexOf('.') >= 0;
        return mayBeRounded ? OptionalLong.empty() : type.tokenOfText(text);
    }

    /** The router reads all valid text and binary keys itself, and no other type's text has more than ASCII. */
    private boolean mayBeValid(Field key) {
        for (byte b : key.value()) {
            if (b <= 0) {
                return false;
            }
        }
        return key.kind() == Field.Kind.VALUE && !binary && type != KeyType.TEXT;
    }

    /** A {@code varchar(n)} drops spaces past its length. If there is more past it, any node rejects the row. */
    private byte[] cut(byte[] utf8) {
        int room = spread.keyModifier() - VARCHAR_HEADER;
        if (room < 0 || utf8.length <= room) {
            return utf8;
        }
        for (int i = 0; i < utf8.length; i++) {
            boolean startsCharacter = (utf8[i] & 0xC0) != 0x80;
            if (startsCharacter && room-- == 0) {
                return Arrays.copyOf(utf8, i);
            }
        }
        return utf8;
    }

    /** A {@code timestamp(p)} rounds halves away from zero, and leaves the infinities alone. */
    private byte[] rounded(byte[] value) {
        if (spread.keyModifier() < 0 || value.length != Long.BYTES) {
            return value;
        }
        long micros = ByteBuffer.wrap(value).getLong();
        if (micros == Long.MIN_VALUE || micros == Long.MAX_VALUE) {
            return value;
        }
        long unit = (long) Math.pow(10, MICROSECOND_DIGITS - spread.keyModifier());
        long result = Long.signum(micros) * ((Math.abs(micros) + unit / 2) / unit * unit);
        return ByteBuffer.allocate(Long.BYTES).putLong(result).array();
    }

    private void askHome(Map<String, List<Integer>> rowsByKey, String[] nodes) {
        String block = TOKENS.formatted(
                type.sqlName() + (spread.keyModifier() < 0 ? "" : "(" + spread.keyModifier() + ")"),
                rowsByKey.keySet().stream().map(Quote::literal).collect(Collectors.joining(",")),
                type.tokenSql("parsed"));
        var tokens =
                home.rows("DO " + Quote.literal(block) + "; " + READ_TOKENS).iterator();
        for (List<Integer> rows : rowsByKey.values()) {
            String token = tokens.next().get(0);
            if (token != null) {
                String owner = spread.placement().ownerOf(Long.parseLong(token));
                rows.forEach(row -> nodes[row] = owner);
            }
        }
    }
}
