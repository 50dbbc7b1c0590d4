package dev.cleave.transaction.deadlock;

import static java.util.Objects.requireNonNull;

import dev.cleave.node.NodeSql;
import dev.cleave.node.ServerProcess;
import java.util.List;

/**
 * One unbroken wait of a process for a lock, and one process that is in its way.
 *
 * @param since in microseconds since 1970
 * @param blockerRests whether the blocker waits for its client. One that is at work may yet let go by itself
 */
record LockWait(ServerProcess waiter, long since, String lock, ServerProcess blocker, boolean blockerRests) {
    /**
     * By a second, the node's own check has had its turn. A parallel worker counts as its leader. A write whose turn the
     * router withholds is waiting for its client.
     */
    private static final String QUERY = """
            WITH locks AS MATERIALIZED (SELECT * FROM pg_locks),
              withheld AS (
                SELECT pid FROM locks WHERE locktype = 'advisory' AND NOT granted AND pg_blocking_pids(pid)
                  && ARRAY(SELECT pid FROM pg_stat_activity WHERE application_name = 'cleave gate'))
            SELECT coalesce(a.leader_pid, w.pid), (extract(epoch FROM w.waitstart) * 1e6)::bigint,
              coalesce(
                'a row of table ' || (
                  SELECT min(relation::regclass::text) FROM locks WHERE pid = w.pid AND locktype = 'tuple'),
                w.mode || ' on ' || CASE w.locktype
                  WHEN 'relation' THEN 'table ' || w.relation::regclass
                  WHEN 'advisory' THEN 'an advisory lock'
                  WHEN 'transactionid' THEN 'transaction ' || w.transactionid
                  ELSE 'a lock of type ' || w.locktype END),
              blocker, (b.state = 'active' AND b.wait_event_type IS DISTINCT FROM 'Client') IS NOT TRUE
                OR blocker IN (TABLE withheld)
            FROM locks w JOIN pg_stat_activity a USING (pid),
              unnest(pg_blocking_pids(coalesce(a.leader_pid, w.pid))) blocker JOIN pg_stat_activity b ON b.pid = blocker
            WHERE NOT w.granted AND w.waitstart < clock_timestamp() - interval '1 s' AND a.datname = current_database()
              AND w.relation IS DISTINCT FROM 'cleave.gate'::regclass AND w.pid NOT IN (TABLE withheld)""";

    static List<LockWait> on(String node, NodeSql sql) {
        return sql.rows(QUERY).stream()
                .map(row -> new LockWait(
                        new ServerProcess(node, Integer.parseInt(requireNonNull(row.get(0)))),
                        Long.parseLong(requireNonNull(row.get(1))),
                        requireNonNull(row.get(2)),
                        new ServerProcess(node, Integer.parseInt(requireNonNull(row.get(3)))),
                        "t".equals(row.get(4))))
                .toList();
    }
}
