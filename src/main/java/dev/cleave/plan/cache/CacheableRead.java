package dev.cleave.plan.cache;

import dev.cleave.model.Cluster;
import dev.cleave.model.Distribution;
import dev.cleave.model.GlobalIndex;
import dev.cleave.model.Relation;
import dev.cleave.model.Schema;
import dev.cleave.plan.Effects;
import dev.cleave.plan.Parameters;
import dev.cleave.plan.bind.Analysis;
import dev.cleave.plan.bind.Context;
import dev.cleave.plan.bind.Reference;
import dev.cleave.plan.reach.Reach;
import dev.cleave.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A query whose answer depends on nothing but cached tables, its parameters, the role and the settings. */
public final class CacheableRead {
    /** PostgreSQL prints every subquery of a policy with this word. */
    private static final Pattern SUBQUERY = Pattern.compile("\\bSELECT\\b");

    private final Duration maxStaleness;
    private final List<Selection> selections;

    private CacheableRead(Duration maxStaleness, List<Selection> selections) {
        this.maxStaleness = maxStaleness;
        this.selections = selections;
    }

    /** Null for any other statement. */
    static @Nullable CacheableRead of(Statement.Dml query, Effects effects, Context context) {
        if (!effects.flags().isEmpty()
                || !effects.settings().isEmpty()
                || usesLaggingIndex(effects, context.cluster())) {
            return null;
        }
        Schema schema = context.schema();
        Steadiness steadiness = new Steadiness(context);
        Map<Integer, Relation> tables = new HashMap<>();
        Duration least = null;
        boolean policiesRead = false;
        for (int oid : effects.tables()) {
            Relation relation = schema.relation(oid);
            if (relation == null || relation.schema().equals(Context.CLEAVE) || !steadiness.holdsFor(relation)) {
                return null;
            } else if (Reach.isExpandable(relation) || isEntries(oid, context)) {
                continue;
            }
            Relation root = schema.relation(relation.rootOrSelf());
            Duration limit =
                    root == null ? null : context.cluster().cachedTables().get(root.oid());
            if (root == null || limit == null || hasForeignRows(relation, schema)) {
                return null;
            }
            tables.put(root.oid(), root);
            least = least == null || limit.compareTo(least) < 0 ? limit : least;
            policiesRead |=
                    relation.rowSecurity() && relation.policies().stream().anyMatch(SUBQUERY.asPredicate());
        }
        if (least == null || !steadiness.holdsFor(query.tree())) {
            return null;
        }
        Analysis analysis = Keyed.analyse(query, tables.values(), context);
        if (analysis.footprint.runsRoutines
                || analysis.references.stream()
                        .anyMatch(each -> each.systemColumn != null || isEntries(each.relation.oid(), context))) {
            return null;
        }
        return new CacheableRead(least, select(policiesRead ? List.of() : analysis.references, tables.keySet()));
    }

    /** The least of its tables'. */
    public Duration maxStaleness() {
        return maxStaleness;
    }

    public List<Slice> slices(Parameters parameters) {
        return selections.stream().map(selection -> selection.bind(parameters)).toList();
    }

    /** A table counts whole unless it is named, and every mention has keys. */
    private static List<Selection> select(List<Reference> references, Set<Integer> tables) {
        List<Selection> selections = new ArrayList<>();
        Set<Integer> unnamed = new HashSet<>(tables);
        for (Reference reference : references) {
            Relation relation = reference.relation;
            if (!Reach.isExpandable(relation)) {
                int root = relation.rootOrSelf();
                selections.add(
                        reference.scans.isEmpty()
                                ? Selection.whole(root)
                                : Selection.of(reference.scans.get(0), column -> true));
                unnamed.remove(root);
                // The parent's keys say nothing of the rows that it reads in its children.
                if (relation.kind() == Relation.Kind.TABLE
                        && !relation.children().isEmpty()) {
                    return tables.stream().map(Selection::whole).toList();
                }
            }
        }
        unnamed.forEach(table -> selections.add(Selection.whole(table)));
        return selections;
    }

    /** Such an answer may lack a row that was committed before it, and no later write would outdate it. */
    private static boolean usesLaggingIndex(Effects effects, Cluster cluster) {
        return cluster.distributions().keySet().stream()
                .flatMap(table -> cluster.indexesOf(table).stream())
                .anyMatch(index -> !index.synchronous() && effects.tables().contains(index.entries()));
    }

    /** The entries of a global index only lead to rows. */
    private static boolean isEntries(int table, Context context) {
        return context.cluster().distributionOf(table) instanceof Distribution.Sharded sharded
                && sharded.keyspace().equals(GlobalIndex.KEYSPACE);
    }

    private static boolean hasForeignRows(Relation table, Schema schema) {
        return table.kind() == Relation.Kind.FOREIGN_TABLE
                || table.children().stream()
                        .map(schema::relation)
                        .anyMatch(child -> child == null || hasForeignRows(child, schema));
    }
}
