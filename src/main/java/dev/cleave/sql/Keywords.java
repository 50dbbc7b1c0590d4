package dev.cleave.sql;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Which words may serve as which kind of name when they have no quotes. */
final class Keywords {
    private static final Set<String> RESERVED = words("""
            all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create
            current_catalog current_date current_role current_time current_timestamp current_user default deferrable
            desc distinct do else end except false fetch for foreign from grant group having in initially intersect
            into lateral leading limit localtime localtimestamp not null offset on only or order placing primary
            references returning select session_user some symmetric table then to trailing true union unique user
            using variadic when where window with""");

    private static final Set<String> FUNCTIONS_AND_TYPES_ONLY = words("""
            authorization binary collation concurrently cross current_schema freeze full ilike inner is isnull join
            left like natural notnull outer overlaps right similar tablesample verbose""");

    private static final Set<String> LABELS_THAT_NEED_AS = words("""
            array as char character create day except fetch filter for from grant group having hour intersect into
            isnull limit minute month notnull offset on order over overlaps precision returning second to union
            varying where window with within without year""");

    private Keywords() {}

    static Set<String> words(String list) {
        return new HashSet<>(List.of(list.split("\\s+")));
    }

    /** A column, a table or an alias in FROM. */
    static boolean namesColumn(Token token) {
        return namesFunction(token) && isNameOutside(token, FUNCTIONS_AND_TYPES_ONLY);
    }

    static boolean namesFunction(Token token) {
        return isNameOutside(token, RESERVED);
    }

    static boolean isBareLabel(Token token) {
        return isNameOutside(token, LABELS_THAT_NEED_AS);
    }

    private static boolean isNameOutside(Token token, Set<String> keywords) {
        return token.kind() == Token.Kind.WORD
                ? !keywords.contains(token.value())
                : token.kind() == Token.Kind.QUOTED_NAME;
    }
}
