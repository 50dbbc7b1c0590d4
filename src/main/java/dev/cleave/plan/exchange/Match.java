package dev.cleave.plan.exchange;

import static java.util.Objects.requireNonNull;

import dev.cleave.partition.KeyType;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Extent;
import dev.cleave.plan.bind.Field;
import dev.cleave.plan.bind.Reference;
import dev.cleave.sql.Expr;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An equality that a table's rows must satisfy to matter: those whose column has none of the other field's values can be
 * left out. It is to any column what following is to the key of a {@code Scan}.
 *
 * @param outer the other field as it is written, if it is a column of an enclosing query
 */
public record Match(Field own, Field other, @Nullable Expr outer) {
    private static final int MAX_FOLLOWED = 16;

    /** Notes one, if the field is a column of a table in the extent and only identical values are equal. */
    public static void note(Field own, Field other, @Nullable Expr outer, Extent droppable, Context context) {
        Reference table = own.reference();
        if (table != null
                && table != other.reference()
                && droppable.contains(table.position)
                && isExact(own, context)
                && isExact(other, context)
                && context.family(own.type()) == context.family(other.type())) {
            table.matches.add(new Match(asDeclared(own), asDeclared(other), outer));
        }
    }

    /** Whether two values of the field are equal only if they are the same. */
    static boolean isExact(Field field, Context context) {
        KeyType family = context.family(field.type());
        return family != null
                && !context.hasOwnEquality(field.type())
                && (family != KeyType.TEXT
                        || (field.origin() != null
                                && field.origin().collationSql() == null
                                && !context.mayHaveOwnCollation(field.type())));
    }

    /** The table's matches, and those that it has through the columns of other tables. */
    static List<Match> closure(Reference table) {
        List<Match> found = new ArrayList<>(table.matches);
        for (int i = 0; i < Math.min(found.size(), MAX_FOLLOWED); i++) {
            Match reached = found.get(i);
            Reference through = reached.other.reference();
            for (Match next : through == null ? List.<Match>of() : through.matches) {
                if (next.own.equals(reached.other)
                        && next.other.reference() != table
                        && found.stream()
                                .noneMatch(known -> known.own.equals(reached.own) && known.other.equals(next.other))) {
                    found.add(new Match(reached.own, next.other, null));
                }
            }
        }
        return found;
    }

    /** The column that USING makes of two is a field of its own. */
    private static Field asDeclared(Field field) {
        Reference table = field.reference();
        return table == null
                ? field
                : table.fields.stream()
                        .filter(declared -> Objects.equals(declared.name(), field.name()))
                        .findFirst()
                        .orElse(field);
    }

    /** The table of the other field, which must have one. */
    Reference source() {
        return requireNonNull(other.reference());
    }
}
