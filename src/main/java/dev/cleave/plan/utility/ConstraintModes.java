package dev.cleave.plan.utility;

import dev.cleave.model.Cluster;
import dev.cleave.model.GlobalIndex;
import dev.cleave.model.Relation;
import dev.cleave.plan.Scope;
import dev.cleave.plan.bind.Context;
import dev.cleave.sql.Name;
import dev.cleave.sql.Splice;
import dev.cleave.sql.Tokens;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** SET CONSTRAINTS. The global index of a deferrable constraint has a check of its own, which must follow its mode. */
public final class ConstraintModes {
    private ConstraintModes() {}

    /** The statement, with the checks that belong to the constraints that it names. */
    public static String withIndexChecks(String text, Cluster cluster, Scope scope) {
        Context context = new Context(cluster, scope);
        Tokens in = Tokens.of(text, context.standardStrings());
        if (!in.accept("set", "constraints") || in.at("all")) {
            return text;
        }
        List<Name> names = in.list(Tokens::name);
        StringBuilder checks = new StringBuilder();
        names.forEach(name -> addChecks(context.relation(name.parts()), cluster, checks));
        return new Splice(text).insert(in.end(), checks.toString()).apply();
    }

    /** A unique constraint has the name of its index, whose children are those of the native partitions. */
    private static void addChecks(@Nullable Relation local, Cluster cluster, StringBuilder checks) {
        if (local == null || local.kind() != Relation.Kind.INDEX) {
            return;
        }
        for (GlobalIndex index : cluster.indexesOf(local.table())) {
            if (index.deferrable() && index.name().equals(local.name())) {
                checks.append(", %s.checked_%d ".formatted(GlobalIndex.SCHEMA, index.id()));
            }
        }
        local.children().forEach(child -> addChecks(cluster.schema().relation(child), cluster, checks));
    }
}
