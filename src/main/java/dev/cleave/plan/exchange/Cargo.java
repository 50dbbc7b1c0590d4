package dev.cleave.plan.exchange;

import dev.cleave.model.Column;
import dev.cleave.model.Routine;
import dev.cleave.model.Schema;
import dev.cleave.model.Type;
import dev.cleave.plan.bind.Context;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How the values of one column travel to a later step of a {@code Plan.Finish}, as an array parameter. They arrive as they
 * left, on any node and under any settings of the client.
 *
 * @param type never a domain
 */
public record Cargo(Type type, Form form) {
    public enum Form {
        /** As the elements of a binary array. */
        BINARY,
        /** As the session prints them. An array cannot be an element of another. */
        TEXT,
        /** As text under fixed settings, in bytes that the client's encoding leaves alone. It is the slowest. */
        BYTES
    }

    private static final Set<String> HOLD_FLOATS =
            Set.of("float4", "float8", "point", "line", "lseg", "box", "path", "polygon", "circle");
    private static final Set<String> HOLD_TEXT = Set.of(
            "text", "varchar", "bpchar", "name", "json", "jsonb", "jsonpath", "tsvector", "tsquery", "refcursor");
    private static final Set<String> WITHOUT_EQUALITY =
            Set.of("json", "jsonpath", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle", "refcursor");
    private static final Set<String> UNCONVERTED_ENCODINGS = Set.of("", "UTF8", "UNICODE", "SQL_ASCII");

    /** These print a bare name, which cannot be read back if it is overloaded. */
    private static final Map<String, String> WITH_ARGUMENTS =
            Map.of("regproc", "pg_catalog.regprocedure", "regoper", "pg_catalog.regoperator");

    /** The styles that print day and month in another order than they read them. */
    private static final Pattern MISREAD_DATES = Pattern.compile("(SQL|Postgres), YMD|German, (MDY|YMD)");

    /** Null for a pseudo-type, such as an anonymous record. */
    public static @Nullable Cargo of(int typeOid, Context context) {
        Type type = context.schema().type(context.schema().baseTypeOf(typeOid));
        if (type == null || type.kind() == Type.Kind.PSEUDO) {
            return null;
        }
        boolean unconverted = UNCONVERTED_ENCODINGS.contains(context.setting("client_encoding"));
        boolean array = type.kind() == Type.Kind.ARRAY;
        if (type.binary() && !array && type.array() != 0 && (unconverted || holdsNoText(type))) {
            return new Cargo(type, Form.BINARY);
        }
        boolean printable = array ? type.binary() : builtInName(type).equals("xml");
        return new Cargo(type, printable && unconverted && survivesText(type, context) ? Form.TEXT : Form.BYTES);
    }

    /** Whether reading back what the client's session prints gives the same value. */
    public static boolean survivesText(Type type, Context context) {
        Type inner = context.schema().type(type.base() != 0 ? type.base() : type.element());
        if (inner != null) {
            return (type.kind() != Type.Kind.ARRAY || context.readsArrayNulls()) && survivesText(inner, context);
        }
        String digits = context.setting("extra_float_digits");
        boolean floats = !digits.startsWith("-") && !digits.equals("0");
        boolean times = context.setting("datestyle").startsWith("ISO");
        boolean fragments = !context.setting("xmloption").equals("document");
        String name = builtInName(type);
        return switch (name) {
            case "date", "timestamp", "daterange", "tsrange", "datemultirange", "tsmultirange" ->
                !MISREAD_DATES.matcher(context.setting("datestyle")).matches();
            case "timestamptz", "tstzrange", "tstzmultirange" -> times;
            case "xml" -> fragments;
            case "" ->
                switch (type.kind()) {
                    case ENUM -> true;
                    case BASE -> floats;
                    default -> floats && times && fragments && context.readsArrayNulls();
                };
            default -> floats || !HOLD_FLOATS.contains(name);
        };
    }

    public static boolean canGroup(int typeOid, Schema schema) {
        Type type = schema.type(schema.baseTypeOf(typeOid));
        return type != null
                && (type.element() == 0 ? !WITHOUT_EQUALITY.contains(type.name()) : canGroup(type.element(), schema));
    }

    /** Whether it is one of the two functions of {@link Form#BYTES}, which need nothing of their node. */
    public static boolean isConversion(Routine routine) {
        return routine.schema().equals(Context.CLEAVE)
                && (routine.name().equals("to_bytes") || routine.name().equals("from_bytes"));
    }

    /** Whether what travels is something other than the values themselves. */
    public boolean asText() {
        return form != Form.BINARY;
    }

    /** The type of what travels. */
    String carrier() {
        return switch (form) {
            case BINARY -> type.sql();
            case TEXT -> "pg_catalog.text";
            case BYTES -> "pg_catalog.bytea";
        };
    }

    /** What a node selects. */
    public String send(String value) {
        String via = WITH_ARGUMENTS.get(builtInName(type));
        return switch (form) {
            case BINARY -> value;
            case TEXT -> cast(value, carrier());
            case BYTES -> Context.CLEAVE + ".to_bytes(" + (via == null ? value : cast(value, via)) + ")";
        };
    }

    /** The inverse of {@link #send}. */
    public String restore(String carried) {
        String via = WITH_ARGUMENTS.getOrDefault(builtInName(type), type.sql());
        return switch (form) {
            case BINARY -> carried;
            case TEXT -> cast(carried, type.sql());
            case BYTES ->
                cast("%s.from_bytes(%s, %s)".formatted(Context.CLEAVE, carried, cast("NULL", via)), type.sql());
        };
    }

    /** What a later step selects to get the values back, one a row. */
    public String receive(int parameterNumber) {
        return restore("pg_catalog.unnest($" + parameterNumber + ")");
    }

    /** The same as one array, for a type that is none itself. */
    public String receiveAll(int parameterNumber) {
        return asText() ? "ARRAY(SELECT " + receive(parameterNumber) + ")" : "$" + parameterNumber;
    }

    /**
     * Gives a received value the domain, modifier and collation of its column, which an array loses. A cast to a domain
     * checks the value again. So it is left out for the NULL of an outer join, and where stored values may fail it.
     */
    String asDeclared(String value, Column column, Schema schema) {
        Type declared = schema.type(column.type());
        String typed = value;
        if (declared == null || declared.kind() != Type.Kind.DOMAIN) {
            typed = column.typeModifier() < 0 ? value : cast(value, column.typeSql());
        } else if (!declared.unproven()) {
            typed = "CASE WHEN %s IS DISTINCT FROM NULL THEN %s ELSE (SELECT %s WHERE false) END"
                    .formatted(value, cast(value, column.typeSql()), cast("NULL", column.typeSql()));
        }
        return column.collationSql() == null ? typed : typed + " COLLATE " + column.collationSql();
    }

    private static boolean holdsNoText(Type type) {
        return !builtInName(type).isEmpty() && !HOLD_TEXT.contains(type.name());
    }

    /** Empty for a user's type, and for the row type of a catalog. */
    private static String builtInName(Type type) {
        return type.schema().equals(Schema.BUILT_IN) && type.kind() != Type.Kind.COMPOSITE ? type.name() : "";
    }

    private static String cast(String value, String type) {
        return "CAST(" + value + " AS " + type + ")";
    }
}
