package dev.cleave.admin.clone;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * PostgreSQL reads two common kinds of expression back as another tree than the one that it printed. The meaning is the
 * same, but the copy would look like drift, and ATTACH PARTITION would not find its checks equal to a new table's.
 *
 * <ul>
 *   <li>{@code x BETWEEN 1 AND 2 AND y} prints as {@code ((.. AND ..) AND y)}, which the parser flattens. A cast to
 *       boolean around the inner part stops that, and leaves no trace.
 *   <li>{@code x IN ('a')} on a varchar prints as {@code ANY ((ARRAY[..])::text[])}, where the parser moves the cast to
 *       the elements. Without the cast it adds its own, as it did the first time.
 * </ul>
 */
final class Deparsed {
    /** The opening of a string, a name or a function's body; a parenthesis; or a connective. */
    private static final Pattern TOKEN = Pattern.compile("['\"]|\\$[a-z]*\\$|[()]| (AND|OR)(?=\\s)");

    private static final Pattern ARRAY_CAST = Pattern.compile("::[a-z0-9_ ]+\\[]\\)");

    /** A parenthesis that is open, and the connective that joins what stands directly inside it. */
    private static final class Group {
        final int start;
        String connective = "";

        Group(int start) {
            this.start = start;
        }
    }

    private Deparsed() {}

    /** The DDL, changed so that its expressions are read as the trees from which they were printed. */
    static String faithful(String ddl) {
        StringBuilder result = new StringBuilder();
        Deque<Group> open = new ArrayDeque<>();
        Matcher token = TOKEN.matcher(ddl);
        Matcher cast = ARRAY_CAST.matcher(ddl);
        int at = 0;
        while (token.find(at)) {
            String text = token.group();
            result.append(ddl, at, token.end());
            at = token.end();
            switch (text) {
                case "(" -> open.push(new Group(token.start()));
                case " AND", " OR" -> {
                    if (!open.isEmpty()) {
                        open.element().connective = text;
                    }
                }
                case ")" -> {
                    Group group = open.pop();
                    if (leadsItsLike(group, ddl, at)) {
                        result.append("::boolean");
                    } else if (isQuantifiedArray(group, ddl)
                            && cast.region(at, ddl.length()).lookingAt()) {
                        at = cast.end() - 1;
                    }
                }
                default -> {
                    int end = ddl.indexOf(text, at) + text.length();
                    result.append(ddl, at, end);
                    at = end;
                }
            }
        }
        return result.append(ddl, at, ddl.length()).toString();
    }

    private static boolean leadsItsLike(Group group, String ddl, int end) {
        return !group.connective.isEmpty()
                && ddl.startsWith("(", group.start - 1)
                && ddl.startsWith(group.connective, end);
    }

    private static boolean isQuantifiedArray(Group group, String ddl) {
        int quantifierAt = group.start - " ANY (".length();
        return ddl.startsWith(" ANY ((ARRAY[", quantifierAt) || ddl.startsWith(" ALL ((ARRAY[", quantifierAt);
    }
}
