package dev.cleave.plan;

import dev.cleave.model.Schema;
import dev.cleave.model.Type;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How the values of one column travel to the last step of a {@link Plan.Finish}, as an array parameter.
 *
 * @param type never a domain
 * @param asText for the types that cannot be the elements of a binary array that means the same on home
 */
record Cargo(Type type, boolean asText) {
    private static final Set<String> PRINTED_BY_SETTINGS = Set.of("float4", "float8", "timestamptz");
    private static final Set<String> WITHOUT_EQUALITY =
            Set.of("json", "jsonpath", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle", "refcursor");

    /** The styles that print day and month in another order than they read them. */
    private static final Pattern MISREAD_DATES = Pattern.compile("(SQL|Postgres), YMD|German, (MDY|YMD)");

    /** Null if there is no way for this type. */
    static @Nullable Cargo of(int typeOid, Context context) {
        Type type = context.schema().type(context.schema().baseTypeOf(typeOid));
        if (type == null || type.kind() == Type.Kind.PSEUDO) {
            return null;
        }
        boolean holdsOid = type.schema().equals(Schema.BUILT_IN) && type.name().startsWith("reg");
        if (type.kind() != Type.Kind.ARRAY && type.binary() && type.array() != 0 && !holdsOid) {
            return new Cargo(type, false);
        }
        return survivesText(type, context) ? new Cargo(type, true) : null;
    }

    /** Whether reading back what the client's session prints gives the same value. */
    static boolean survivesText(Type type, Context context) {
        if (type.kind() == Type.Kind.ARRAY && !context.readsArrayNulls()) {
            return false;
        }
        String digits = context.setting("extra_float_digits");
        if (context.setting("datestyle").startsWith("ISO") && !digits.startsWith("-") && !digits.equals("0")) {
            return true;
        }
        Type inner = context.schema().type(type.base() != 0 ? type.base() : type.element());
        if (inner != null) {
            return survivesText(inner, context);
        }
        if (type.name().equals("date") || type.name().equals("timestamp")) {
            return !MISREAD_DATES.matcher(context.setting("datestyle")).matches();
        }
        return type.kind() == Type.Kind.ENUM
                || (type.kind() == Type.Kind.BASE && !PRINTED_BY_SETTINGS.contains(type.name()));
    }

    static boolean canGroup(int typeOid, Schema schema) {
        Type type = schema.type(schema.baseTypeOf(typeOid));
        return type != null
                && (type.element() == 0 ? !WITHOUT_EQUALITY.contains(type.name()) : canGroup(type.element(), schema));
    }

    /** What a node selects. */
    String send(String value) {
        return asText ? "CAST(" + value + " AS pg_catalog.text)" : value;
    }

    /** What the last step selects to get the values back, one a row. */
    String receive(int parameterNumber) {
        String values = "pg_catalog.unnest($" + parameterNumber + ")";
        return asText ? "CAST(" + values + " AS " + type.sql() + ")" : values;
    }
}
