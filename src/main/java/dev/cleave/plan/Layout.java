package dev.cleave.plan;

import static java.util.Objects.requireNonNull;

import dev.cleave.error.SqlError;
import dev.cleave.model.Cluster;
import dev.cleave.model.Relation;
import dev.cleave.model.Schema;
import dev.cleave.model.Type;
import dev.cleave.sql.Splice;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Which parts of a statement stay where they are, and which come to them. With an anchor, it and all that follows it
 * stay. Without one, all comes to one node. Making a layout throws a refusal if something that must travel cannot.
 */
final class Layout {
    /** A piece that is computed first. */
    record First(Piece piece, String sql) {}

    final Analysis analysis;
    final Bindings bindings;
    final @Nullable Scan anchor;
    /** If not null, the anchor travels too. */
    final @Nullable Rehash rehash;

    final List<First> pieces = new ArrayList<>();
    final Map<Reference, Extract> shipped = new LinkedHashMap<>();
    /** The tables that the rewritten statement reads itself. */
    final Map<Reference, Extract> kept = new LinkedHashMap<>();
    /** The views that are written out. */
    final List<Reference> expanded = new ArrayList<>();

    private final Context context;
    private final @Nullable Predicate<Reference> chosen;
    private final Predicate<Piece> mayComeFirst;
    private final Map<Fragment, Splice> texts = new IdentityHashMap<>();

    Layout(
            Analysis analysis,
            Bindings bindings,
            @Nullable Scan anchor,
            @Nullable Rehash rehash,
            Predicate<Piece> mayComeFirst) {
        this(analysis, bindings, anchor, rehash, null, mayComeFirst);
    }

    /** @param chosen if given, just these tables travel */
    Layout(
            Analysis analysis,
            Bindings bindings,
            @Nullable Scan anchor,
            @Nullable Rehash rehash,
            @Nullable Predicate<Reference> chosen,
            Predicate<Piece> mayComeFirst) {
        this.chosen = chosen;
        this.analysis = analysis;
        this.context = analysis.context;
        this.bindings = bindings;
        this.anchor = anchor;
        this.rehash = rehash;
        this.mayComeFirst = mayComeFirst;
        divide(analysis.statement, analysis.edit(bindings));
        askFor(new Rights(context));
    }

    /** The same, with the tables of these pieces shipped instead of their results. */
    Layout without(List<Piece> stuck) {
        return new Layout(
                analysis,
                bindings,
                anchor,
                rehash,
                chosen,
                mayComeFirst.and(piece -> stuck.stream().noneMatch(other -> other == piece)));
    }

    Splice textOf(Fragment fragment) {
        return requireNonNull(texts.get(fragment));
    }

    /** How many nodes run the rewritten statement. */
    int width() {
        return anchor == null ? 1 : nodesOf(anchor).size();
    }

    /** Notes what writing out the views asks of the client's role. */
    void askFor(Rights rights) {
        expanded.forEach(view -> rights.expand(view, requireNonNull(view.view), Rights.ACROSS_NODES));
    }

    /** How the rows of a shipped table are dealt; null if every node gets them all. */
    @Nullable
    Dealing dealing(Extract extract) {
        if (anchor == null || extract.isWhole()) {
            return null;
        }
        return rehash != null ? rehash.dealing(extract.table) : Dealing.toKeyOf(extract.table, this::stays);
    }

    private void divide(Fragment fragment, Splice text) {
        texts.put(fragment, text);
        List<Piece> first = new ArrayList<>();
        // A piece is noted after those inside it.
        for (int i = fragment.pieces.size() - 1; i >= 0; i--) {
            Piece piece = fragment.pieces.get(i);
            boolean inside = first.stream()
                    .flatMap(Piece::queries)
                    .anyMatch(outer -> outer.span().contains(piece.query().span()));
            if (!inside && comesFirst(piece, text)) {
                first.add(piece);
                pieces.add(0, new First(piece, piece.sql(text)));
            }
        }
        for (Reference table : fragment.references) {
            if (first.stream().noneMatch(piece -> piece.extent().contains(table.position))) {
                place(table, fragment, text);
            }
        }
    }

    private boolean comesFirst(Piece piece, Splice text) {
        List<Reference> tables = analysis.references.stream()
                .filter(table -> piece.extent().contains(table.position))
                .toList();
        boolean locks = tables.stream().anyMatch(table -> table.locked);
        boolean inTheWay = chosen != null
                ? tables.stream().anyMatch(chosen)
                : !piece.scans().stream().allMatch(this::stays) || (anchor != null && piece.tied());
        return inTheWay
                && !hasAnchor(piece.scans())
                && (piece.condenses() || (anchor != null && (piece.picks() || isVolatile(piece))))
                && piece.standsAlone()
                && tables.stream().noneMatch(table -> table.written)
                && (!locks || (analysis.writes > 0 && piece.picks()))
                && mayComeFirst.test(piece)
                && !isPrunedFromOutside(piece, text);
    }

    /** It has no table to be shipped in its place. */
    private static boolean isVolatile(Piece piece) {
        return piece.tied() && piece.extent().start() == piece.extent().end();
    }

    private boolean isPrunedFromOutside(Piece piece, Splice text) {
        return visits(analysis.derive(piece.sql(text)).scans) > visits(piece.scans());
    }

    private int visits(List<Scan> scans) {
        return scans.stream().mapToInt(scan -> nodesOf(scan).size()).sum();
    }

    private void place(Reference table, Fragment fragment, Splice text) {
        Reference.View view = table.view;
        boolean needsHome = table.homeNeed != null || (view != null && !view.divisible());
        if (chosen != null
                ? !chosen.test(table)
                : table.scans.stream().allMatch(this::stays) && (anchor == null || !needsHome || table.written)) {
            kept.put(table, new Extract(analysis, fragment, text, table, nodesOf(table)));
            return;
        }
        check(table, fragment);
        if (view == null || table.scans.isEmpty() || isReadLikeTable(table, view)) {
            Extract extract = new Extract(analysis, fragment, text, table, nodesOf(table));
            if (anchor != null && table.scans.isEmpty()) {
                checkLeavesHome(extract);
            }
            shipped.put(table, extract);
        } else {
            expanded.add(table);
            divide(view.body(), view.body().edit(analysis, bindings));
        }
    }

    /** A view that the nodes can evaluate keeps its own privileges and barriers. */
    private boolean isReadLikeTable(Reference table, Reference.View view) {
        return view.divisible()
                && !hasAnchor(table.scans)
                && (Scan.anchor(view.drivers(), table.scans) != null
                        || nodesOf(table).size() == 1);
    }

    private boolean hasAnchor(List<Scan> scans) {
        return anchor != null && scans.contains(anchor);
    }

    private boolean stays(Scan scan) {
        if (anchor != null) {
            return rehash == null && scan.followed().contains(anchor);
        }
        return nodesOf(scan).equals(List.of(Cluster.HOME)) && !scan.locator().mayReachDropped(bindings.parameters());
    }

    private List<String> nodesOf(Reference table) {
        Scan own = table.view == null ? null : Scan.anchor(table.view.drivers(), table.scans);
        List<String> nodes = (own != null ? List.of(own) : table.scans)
                .stream().flatMap(scan -> nodesOf(scan).stream()).distinct().toList();
        return nodes.isEmpty() ? List.of(Cluster.HOME) : nodes;
    }

    private List<String> nodesOf(Scan scan) {
        return scan.nodes(context.cluster(), bindings);
    }

    private void check(Reference table, Fragment fragment) {
        String name = Footprint.the(table.view == null ? "table" : "view", table.relation.name());
        String restrict = "Restrict the statement to one key, and to sharded and replicated tables.";
        if (table.written) {
            throw WriteStrategies.refusal(analysis);
        } else if (table.locked && !hasAnchor(table.scans)) {
            throw SqlError.refusal(
                    "cannot lock rows of " + name + " in a query that gathers them",
                    "Join sharded tables on their keys, and name only them in FOR UPDATE OF.");
        } else if (table.systemColumn != null) {
            throw SqlError.refusal(
                    "cannot read the system column " + table.systemColumn + " of " + name + " across nodes", restrict);
        } else if (table.homeNeed != null && !table.scans.isEmpty()) {
            throw SqlError.refusal(
                    "reading " + name + " needs " + table.homeNeed + ", which only home has",
                    "Replicate the tables that its policies read, with cleave.replicate_table.");
        } else if (!table.schemaQualified.isEmpty()
                && fragment.references.stream()
                        .anyMatch(other -> other.relation.oid() != table.relation.oid()
                                && other.syntax.exposedName().equals(table.syntax.exposedName()))) {
            throw SqlError.refusal(
                    "two tables in this query are called \"" + table.relation.name() + "\"", "Give each an alias.");
        }
    }

    /** The other nodes must know the types of its rows. */
    private void checkLeavesHome(Extract extract) {
        Relation relation = extract.table.relation;
        boolean known = extract.isWhole()
                ? !relation.isTemporary() && relation.kind() != Relation.Kind.MATERIALIZED_VIEW
                : extract.fields().stream().allMatch(field -> isEverywhere(field.type(), context));
        if (!known || relation.columns().isEmpty()) {
            throw SqlError.refusal(
                    "the rows of \"" + relation.name() + "\" cannot be sent to other nodes",
                    "Select its columns in a subquery, with built-in types.");
        }
    }

    static boolean isEverywhere(int typeOid, Context context) {
        Type type = context.schema().type(typeOid);
        return type != null && !type.schema().equals(Schema.TEMPORARY);
    }
}
