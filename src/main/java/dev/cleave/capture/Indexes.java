package dev.cleave.capture;

import static dev.cleave.model.Cluster.HOME;
import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.cleave.catalog.Catalog;
import dev.cleave.catalog.ClusterReader;
import dev.cleave.catalog.Secret;
import dev.cleave.model.Cluster;
import dev.cleave.model.Keyspace;
import dev.cleave.node.Call;
import dev.cleave.node.ClusterSql;
import dev.cleave.node.NodeSql;
import dev.cleave.node.Postscript;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Keeps the global indexes in line with the schema, and their entries in line with the rows. */
public final class Indexes {
    /** Asks home whether {@link #follow} has anything to do. */
    public static final String OUTDATED = "SELECT cleave.indexes_outdated()";

    private static final String FOLLOW = "follow indexes";
    private static final Pattern NUMBER = Pattern.compile("\\d+");

    private final Secret secret;
    private final StandingPass pass;

    public Indexes(Catalog catalog) {
        secret = catalog.secret();
        pass = new StandingPass(secret);
    }

    /** After a statement that may have changed entries on these nodes. */
    public void apply(ClusterSql sql, Cluster cluster, Collection<String> nodes) {
        new IndexUpkeep(pass, sql, cluster.keyspaces(), false).run(nodes);
    }

    /** Takes the notes of a statement that runs on one node. Once that has completed, they must be applied. */
    public Postscript taking() {
        return new Postscript(pass.select("*, pg_catalog.pg_current_xact_id()", IndexUpkeep.TAKE));
    }

    /** After a statement whose notes were {@link #taking taken} with it. */
    public void apply(ClusterSql sql, Cluster cluster, String node, Postscript taken) {
        if (!taken.rows().isEmpty()) {
            List<@Nullable String> note = taken.rows().get(0);
            sql.wrote(node, note.get(note.size() - 1));
        }
        new IndexUpkeep(pass, sql, cluster.keyspaces(), false).run(List.of(node), only -> taken.rows());
    }

    /** Calls one of the routines that read an index's entries on this node. */
    public List<List<@Nullable String>> read(NodeSql node, String routine, String argument, boolean settled) {
        return pass.call(node, routine, argument, Boolean.toString(settled));
    }

    /** The same as a call that waits for no commit, and that also gives the snapshot from before it has read. */
    public Call readingWithSnapshot(String routine, String argument) {
        return pass.select("*, pg_catalog.pg_current_snapshot()", routine, argument, "false");
    }

    /**
     * Makes, replaces and drops indexes on every node, as home's schema now demands.
     *
     * @return the new ones, to {@link #fill} once every node has repaired its triggers
     */
    public List<String> follow(ClusterSql sql) {
        List<@Nullable String> outcome = RouterCall.on(sql.on(HOME), secret, FOLLOW)
                .rows("SELECT * FROM cleave.follow_indexes()")
                .get(0);
        String adopt = "CALL cleave.adopt_indexes(" + literal(outcome.get(0)) + ")";
        OtherNodes.of(sql)
                .forEach(node -> RouterCall.on(sql.on(node), secret, FOLLOW).run(adopt));
        return NUMBER.matcher(requireNonNull(outcome.get(1)))
                .results()
                .map(MatchResult::group)
                .toList();
    }

    /** Gives every row its entry, while writers wait. The caller keeps partitions from changing hands. */
    public void fill(ClusterSql sql, List<String> indexes) {
        if (indexes.isEmpty()) {
            return;
        }
        List<String> nodes = OtherNodes.afterHome(sql);
        Map<String, Keyspace> keyspaces = ClusterReader.keyspacesAsClient(sql.on(HOME), secret).stream()
                .collect(toMap(Keyspace::name, keyspace -> keyspace));
        for (String index : indexes) {
            nodes.forEach(node -> RouterCall.on(sql.on(node), secret, "fill index " + index)
                    .run("CALL cleave.capture_entries(" + index + ")"));
        }
        new IndexUpkeep(pass, sql, keyspaces, true).run(nodes);
    }
}
