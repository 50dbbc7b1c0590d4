package dev.cleave.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The names of types. */
final class Types {
    private static final int FLOAT4_BITS = 24;

    private Types() {}

    static TypeName type(Tokens in) {
        int start = in.start();
        in.accept("setof");
        TypeName standard = standardType(in);
        Name name = standard != null ? standard.name() : in.name();
        boolean modifiers = standard == null
                ? modifiers(in)
                : switch (name.last()) {
                    case "bpchar", "bit" -> true;
                    case "interval" -> intervalFields(in) || standard.hasModifiers();
                    default -> standard.hasModifiers();
                };
        boolean array = in.accept("array");
        while (in.at("[")) {
            in.skip();
            array = true;
        }
        return new TypeName(in.spanFrom(start), name, modifiers, array);
    }

    /** A type that the grammar itself spells, if one is next. */
    static @Nullable TypeName standardType(Tokens in) {
        int start = in.start();
        String name = in.peek(1).is(".") ? null : catalogName(in);
        if (name == null) {
            return null;
        }
        boolean modifiers = modifiers(in);
        if (name.startsWith("time") && !in.accept("without", "time", "zone") && in.accept("with", "time", "zone")) {
            name += "tz";
        }
        Span span = in.spanFrom(start);
        return new TypeName(span, new Name(span, List.of("pg_catalog", name)), modifiers, false);
    }

    private static @Nullable String catalogName(Tokens in) {
        String word = in.word();
        String name =
                switch (word) {
                    case "int", "integer" -> "int4";
                    case "smallint" -> "int2";
                    case "bigint" -> "int8";
                    case "real" -> "float4";
                    case "float" -> "float8";
                    case "double" -> in.peek(1).is("precision") && in.accept(word) ? "float8" : null;
                    case "decimal", "dec", "numeric" -> "numeric";
                    case "boolean" -> "bool";
                    case "national" ->
                        (in.peek(1).is("char") || in.peek(1).is("character")) && in.accept(word) ? "bpchar" : null;
                    case "char", "character", "nchar" -> "bpchar";
                    case "bit", "varchar", "time", "timestamp", "interval" -> word;
                    default -> null;
                };
        if (name == null) {
            return null;
        }
        in.next();
        if (word.equals("float") && in.accept("(")) {
            in.require(in.peek().kind() == Token.Kind.INTEGER);
            String bits = in.next().value();
            in.expect(")");
            return bits.length() <= 2 && Integer.parseInt(bits) <= FLOAT4_BITS ? "float4" : name;
        }
        if ((name.equals("bpchar") || name.equals("bit")) && in.accept("varying")) {
            return name.equals("bit") ? "varbit" : "varchar";
        }
        return name;
    }

    private static boolean modifiers(Tokens in) {
        boolean present = in.at("(");
        if (present) {
            in.skip();
        }
        return present;
    }

    /** Skips the like of {@code DAY TO SECOND(3)}, and tells whether it was there. */
    static boolean intervalFields(Tokens in) {
        if (!in.acceptAny("year", "month", "day", "hour", "minute", "second")) {
            return false;
        }
        if (in.accept("to")) {
            in.require(in.acceptAny("month", "hour", "minute", "second"));
        }
        modifiers(in);
        return true;
    }
}
