package dev.cleave.plan.keys;

import dev.cleave.partition.KeyValue;
import dev.cleave.partition.Values;
import dev.cleave.sql.Expr;
import java.io.ByteArrayOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * How the pattern of a LIKE is read. Under any deterministic collation it compares characters by their bytes, whatever
 * their order.
 *
 * @param escape an ASCII character, or 0, which no text holds, if there is none
 */
record LikePattern(char escape) {
    /** Null if the operator is no LIKE, or if its escape is not a plain one. */
    static @Nullable LikePattern of(Expr.Operator operator) {
        if (operator.operands().size() == 2) {
            return switch (operator.name()) {
                case "LIKE", "~~", "pg_catalog.~~" -> new LikePattern('\\');
                default -> null;
            };
        }
        return operator.name().equals("LIKE")
                        && operator.operands().get(2) instanceof Expr.Literal escape
                        && escape.kind() == Expr.Literal.Kind.STRING
                        && escape.value().matches("[ -~]?")
                ? new LikePattern(escape.value().isEmpty() ? 0 : escape.value().charAt(0))
                : null;
    }

    /** The texts that may match. */
    Values matches(KeyValue pattern) {
        if (!(pattern instanceof KeyValue.Bytes text)) {
            return Values.none();
        }
        byte[] bytes = text.value();
        ByteArrayOutputStream start = new ByteArrayOutputStream();
        for (int i = 0; i < bytes.length; i++) {
            if (bytes[i] == escape ? ++i == bytes.length : bytes[i] == '%' || bytes[i] == '_') {
                return new Values.Prefixed(new KeyValue.Bytes(start.toByteArray()));
            }
            start.write(bytes[i]);
        }
        return Values.of(new KeyValue.Bytes(start.toByteArray()));
    }
}
