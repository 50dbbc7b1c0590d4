package dev.cleave.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cleave.model.Type;
import dev.cleave.partition.KeyType;
import dev.cleave.sql.Expr;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads constants and parameters as values of one table's key. Where PostgreSQL might read a value differently, as when
 * a decimal meets an integer, the answer is null.
 */
final class KeyReader {
    private static final int UNKNOWN_OID = 705;
    private static final int NUMERIC_OID = 1700;

    private final Analysis analysis;
    private final Context context;
    private final Sharding sharding;
    private final KeyType family;
    private final boolean stored;

    private KeyReader(Analysis analysis, Sharding sharding, boolean stored) {
        this.analysis = analysis;
        this.context = analysis.context;
        this.sharding = sharding;
        this.family = sharding.family();
        this.stored = stored;
    }

    /** For values that the key is compared with. NULL equals no key. */
    static KeyReader comparing(Analysis analysis, Sharding sharding) {
        return new KeyReader(analysis, sharding, false);
    }

    /** For values that become the key of a row. */
    static KeyReader storing(Analysis analysis, Sharding sharding) {
        return new KeyReader(analysis, sharding, true);
    }

    @Nullable
    Pin value(Expr value) {
        if (value instanceof Expr.Cast cast) {
            Pin pin = !cast.type().array() && context.preserves(cast.type(), family) ? value(cast.operand()) : null;
            if (pin != null && cast.operand() instanceof Expr.Parameter parameter) {
                // Another use may make it a type such as bit, whose digits a cast reads its own way.
                int index = parameter.number() - 1;
                return parameters -> index >= 0
                                && index < parameters.count()
                                && parameters.type(index) == 0
                                && !analysis.isUsedOnce(index + 1)
                        ? null
                        : pin.nodes(parameters);
            }
            return pin;
        } else if (value instanceof Expr.Parameter parameter) {
            return parameters -> bound(parameters, parameter.number() - 1);
        } else if (value instanceof Expr.Literal literal) {
            return fixed(
                    switch (literal.kind()) {
                        case STRING -> ofText(literal.value());
                        case INTEGER -> family.isInteger() ? ofText(literal.value()) : null;
                        case NULL -> ofNullConstant();
                        default -> null;
                    });
        }
        return null;
    }

    /** The elements of the right side of {@code = ANY}. */
    @Nullable
    Pin elements(Expr array) {
        if (array instanceof Expr.Cast cast) {
            return cast.type().array() && context.preserves(cast.type(), family) ? elements(cast.operand()) : null;
        } else if (array instanceof Expr.Parameter parameter) {
            return parameters -> boundArray(parameters, parameter.number() - 1);
        } else if (array instanceof Expr.Literal literal && literal.kind() == Expr.Literal.Kind.STRING) {
            return fixed(ofArrayText(literal.value()));
        } else if (array instanceof Expr.Array constructor) {
            return values(constructor.elements());
        }
        return null;
    }

    @Nullable
    Pin values(List<Expr> values) {
        List<Pin> pins = new ArrayList<>();
        for (Expr value : values) {
            Pin pin = value(value);
            if (pin == null) {
                return null;
            }
            pins.add(pin);
        }
        return Pin.union(pins);
    }

    private @Nullable Set<String> ofNullConstant() {
        if (stored) {
            return Set.of(sharding.ownerOfNull());
        }
        // This setting turns "= NULL" into "IS NULL", which also finds the rows that an outer join did not match.
        return context.setting("transform_null_equals").equals("on") ? null : Set.of();
    }

    private static @Nullable Pin fixed(@Nullable Set<String> nodes) {
        return nodes == null ? null : parameters -> nodes;
    }

    private @Nullable Set<String> bound(Parameters parameters, int index) {
        if (index < 0 || index >= parameters.count()) {
            return null;
        }
        byte[] value = parameters.value(index);
        if (value == null) {
            return stored ? Set.of(sharding.ownerOfNull()) : Set.of();
        }
        int type = parameters.type(index);
        if (!stored && context.mayHaveOwnCollation(type)) {
            return null;
        }
        if (parameters.isBinary(index)) {
            return ofBinary(type, value);
        }
        return readsAsKey(type, index) ? ofText(new String(value, UTF_8)) : null;
    }

    private @Nullable Set<String> boundArray(Parameters parameters, int index) {
        if (index < 0 || index >= parameters.count()) {
            return null;
        }
        byte[] value = parameters.value(index);
        if (value == null) {
            return Set.of();
        }
        Type array = context.schema().type(parameters.type(index));
        int element = array == null || array.element() == 0 ? parameters.type(index) : array.element();
        if (context.mayHaveOwnCollation(element)) {
            return null;
        }
        if (parameters.isBinary(index)) {
            return ofAll(ArrayElements.ofBinary(value), bytes -> ofBinary(element, bytes));
        }
        return readsAsKey(element, index) ? ofArrayText(new String(value, UTF_8)) : null;
    }

    /** Whether the text of a parameter of this type means what it would mean to the key's own type. */
    private boolean readsAsKey(int type, int index) {
        if (type == 0 || type == UNKNOWN_OID) {
            // Another use may give the parameter a type, such as char(n) or date, that reads the text its own way.
            return family.isInteger() || family == KeyType.UUID || analysis.isUsedOnce(index + 1);
        }
        KeyType declared = context.family(type);
        return declared == family || declared == KeyType.TEXT || (type == NUMERIC_OID && family.isInteger());
    }

    private @Nullable Set<String> ofArrayText(String array) {
        return ofAll(
                ArrayElements.ofText(array),
                text -> family != KeyType.TEXT && text.equalsIgnoreCase("null") ? Set.of() : ofText(text));
    }

    private static <T> @Nullable Set<String> ofAll(@Nullable List<T> values, Function<T, @Nullable Set<String>> read) {
        if (values == null) {
            return null;
        }
        Set<String> all = new HashSet<>();
        for (T value : values) {
            Set<String> nodes = read.apply(value);
            if (nodes == null) {
                return null;
            }
            all.addAll(nodes);
        }
        return all;
    }

    private @Nullable Set<String> ofBinary(int type, byte[] value) {
        KeyType declared = KeyType.ofOid(context.schema().baseTypeOf(type));
        if (declared == KeyType.TEXT) {
            return ofText(new String(value, UTF_8));
        }
        boolean mayRound = stored && sharding.modified();
        return declared == null || context.family(type) != family || mayRound
                ? null
                : owner(declared.tokenOfBinary(value));
    }

    private @Nullable Set<String> ofText(String text) {
        boolean mayChange = stored && sharding.modified() && (family != KeyType.TEXT || text.endsWith(" "));
        return mayChange ? null : owner(family.tokenOfText(text));
    }

    private @Nullable Set<String> owner(OptionalLong token) {
        return token.isPresent() ? Set.of(sharding.ownerOf(token.getAsLong())) : null;
    }
}
