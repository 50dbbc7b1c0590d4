package dev.cleave.move;

import static dev.cleave.sql.Quote.literal;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Makes a leg's rows on the target equal to those on the source: deletes each row that the log names, and reads it
 * afresh. The caller has a transaction open on both nodes, in which the source's rows hold still.
 */
final class Round {
    /** For both transactions. The log's index skips what earlier rounds consumed, and a table's finds its rows. */
    static final String BY_INDEX = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off";

    static final long ANY_NUMBER = Long.MAX_VALUE - 1;

    private static final String SUMMARY = """
            SELECT relation, count(identity), count(place)
            FROM (SELECT * FROM cleave.move_log WHERE leg = %d LIMIT %d) entries GROUP BY relation""";

    private static final int BATCH = 5_000;

    /** Each batch scans such a table, and its identities are short. */
    private static final int BATCH_WITHOUT_INDEX = 50_000;

    private final Leg leg;
    private final List<Table> tables;
    private final MoverConnection source;
    private final MoverConnection target;
    private final String positions;

    Round(Leg leg, List<Table> tables, MoverConnection source, MoverConnection target) {
        this.leg = leg;
        this.tables = tables;
        this.source = source;
        this.target = target;
        this.positions = leg.positions();
    }

    /** Returns how many entries the log had, and leaves them there. If they are more than the most, it applies none. */
    long apply(long most) {
        forwardTargetsLog();
        List<Changes> changed = new ArrayList<>();
        long entries = 0;
        for (List<@Nullable String> row : source.rows(SUMMARY.formatted(leg.number(), most + 1))) {
            long oid = number(row, 0);
            tables.stream()
                    .filter(table -> table.oid() == oid)
                    .forEach(table -> changed.add(new Changes(table, number(row, 1), number(row, 2))));
            entries += number(row, 1) + number(row, 2);
        }
        if (entries <= most && !changed.isEmpty()) {
            // All deletes come first, as a unique value may have passed from one row to another.
            changed.forEach(Changes::delete);
            changed.forEach(Changes::copy);
        }
        return entries;
    }

    /** Whether the target still lacks rows, because rows that it owns hold their unique values. */
    boolean hasPutOffRows() {
        return tables.stream().anyMatch(Table::contested)
                && target.value("SELECT 1 FROM cleave.move_log WHERE leg = %d LIMIT 1".formatted(leg.number())) != null;
    }

    /** Ends both transactions, if they are open. */
    void rollBack() {
        source.rollback();
        target.rollback();
    }

    /** The target logs the strays that it has changed, evicted or put off. */
    private void forwardTargetsLog() {
        String take = """
                DELETE FROM cleave.move_log
                WHERE ctid = ANY (ARRAY(SELECT ctid FROM cleave.move_log WHERE leg = %d LIMIT %d))
                RETURNING relation::regclass, identity""".formatted(leg.number(), BATCH);
        for (var rows = target.rows(take); !rows.isEmpty(); rows = target.rows(take)) {
            source.run(rows.stream()
                    .map(row ->
                            "(%d, %s::regclass, %s)".formatted(leg.number(), literal(row.get(0)), literal(row.get(1))))
                    .collect(joining(", ", "INSERT INTO cleave.move_log VALUES ", "")));
        }
    }

    private static long number(List<@Nullable String> row, int column) {
        return Long.parseLong(requireNonNull(row.get(column)));
    }

    /** One table's part of the log. */
    private final class Changes {
        private final Table table;
        private final long identities;
        private final long places;
        private final String entries;
        private @Nullable List<List<@Nullable String>> onlyBatch;

        Changes(Table table, long identities, long places) {
            this.table = table;
            this.identities = identities;
            this.places = places;
            this.entries =
                    "cleave.move_log l WHERE l.leg = %d AND l.relation = %d".formatted(leg.number(), table.oid());
        }

        void delete() {
            if (identities > 0) {
                String door = table.freight().door(target);
                forEachBatch(door, rows -> table.freight().delete(target, door, confined(rows)));
            }
        }

        void copy() {
            Outlet outlet = new Outlet(source, table.freight());
            Inlet inlet = new Inlet(target, table.freight());
            Consumer<String> send =
                    rows -> outlet.read("0", confined(rows), (tag, bytes, start) -> inlet.write(bytes, start));
            try (inlet) {
                forEachBatch(outlet.door(), send);
                if (places > 0) {
                    send.accept(newRows(outlet.door()));
                }
            }
        }

        /** Those of a table without a key. One that equals a deleted row has been read with that row's twins. */
        private String newRows(String door) {
            String log = "cleave.logged_rows(%d, %d) l".formatted(leg.number(), table.oid());
            String added = "r.ctid = ANY (ARRAY(SELECT l.place FROM %s WHERE l.place IS NOT NULL))".formatted(log);
            return identities == 0 ? added : """
                    r.ctid = ANY (ARRAY(
                      SELECT place FROM (
                        SELECT place, bool_or(place IS NULL) OVER (PARTITION BY digest COLLATE "C") AS is_twin
                        FROM (SELECT r.ctid, %s FROM %s r WHERE %s
                          UNION ALL SELECT NULL, l.digest COLLATE "default" FROM %s) u (place, digest)) w
                      WHERE NOT is_twin))""".formatted(table.rowDigest(), door, added, log);
        }

        private String confined(String rows) {
            return "%s AND %s <@ %s".formatted(rows, table.position(), positions);
        }

        /** Gives the condition for each batch of identities. */
        private void forEachBatch(String door, Consumer<String> action) {
            if (identities == 0) {
                return;
            }
            int size = table.indexed().isEmpty() ? BATCH_WITHOUT_INDEX : BATCH;
            String query = IntStream.rangeClosed(1, table.identityLength())
                    .mapToObj(part -> "l.identity[" + part + "]")
                    .collect(joining(", ", "SELECT DISTINCT ", " FROM " + entries + " AND l.identity IS NOT NULL"));
            if (identities <= size) {
                onlyBatch = onlyBatch == null ? source.rows(query) : onlyBatch;
                action.accept(table.rowsWith(door, onlyBatch));
                return;
            }
            source.run("DECLARE identities NO SCROLL CURSOR FOR " + query);
            String fetch = "FETCH " + size + " FROM identities";
            for (var batch = source.rows(fetch); !batch.isEmpty(); batch = source.rows(fetch)) {
                action.accept(table.rowsWith(door, batch));
            }
            source.run("CLOSE identities");
        }
    }
}
