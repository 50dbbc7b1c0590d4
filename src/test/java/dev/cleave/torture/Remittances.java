package dev.cleave.torture;

import dev.cleave.node.NodeSql;
import dev.cleave.torture.Anomaly.Kind;
import java.util.ArrayList;
import java.util.List;

/** A few wallets pay each other through the outbox. Every tenth amount is turned down, and must be refunded. */
final class Remittances implements Workload {
    private static final int WALLETS = 8;

    private static final String FUNCTIONS = """
            CREATE FUNCTION take_in(wallet int, slip jsonb, refund boolean) RETURNS void LANGUAGE sql AS $$
              WITH counted AS (UPDATE wallets SET received = received + 1 WHERE id = wallet RETURNING received)
              INSERT INTO receipts SELECT wallet, (slip -> 'id')::bigint, refund, received FROM counted $$;
            CREATE FUNCTION credit(wallet int, slip jsonb) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
              PERFORM take_in(wallet, slip, false);
              IF (slip -> 'id')::bigint % 10 = 0 THEN RAISE 'turned down'; END IF;
            END $$;
            CREATE FUNCTION refund(wallet int, slip jsonb) RETURNS void LANGUAGE sql AS 'SELECT take_in(wallet, slip, true)';
            CREATE FUNCTION remit(payer int, payee int, slip bigint) RETURNS text LANGUAGE sql AS $$
              WITH counted AS (UPDATE wallets SET sent = sent + 1 WHERE id = payer RETURNING sent)
              INSERT INTO remittances SELECT payer, payee, slip, sent FROM counted;
              SELECT cleave.send('wallet', payee, 'credit', jsonb_build_object('id', slip),
                on_failure => 'refund', on_failure_key => payer, attempts => 1) $$""";

    private static final String JOINED = " FROM remittances m FULL JOIN receipts r USING (id) ";

    private final Writes writes = new Writes();

    @Override
    public List<String> setUp() {
        return List.of(
                "CREATE TABLE wallets (id int PRIMARY KEY, sent int DEFAULT 0, received int DEFAULT 0)",
                "CREATE TABLE remittances (payer int, payee int, id bigint, nth int, PRIMARY KEY (payer, nth))",
                "CREATE TABLE receipts (wallet int, id bigint, refund boolean, nth int, PRIMARY KEY (wallet, nth))",
                "CALL cleave.create_keyspace('wallet', 'int', 'hash')",
                "CALL cleave.shard_table('wallets', 'id', 'wallet')",
                "CALL cleave.shard_table('remittances', 'payer', 'wallet')",
                "CALL cleave.shard_table('receipts', 'wallet', 'wallet')",
                FUNCTIONS,
                "CALL cleave.route_function('remit', 'payer', 'wallet')",
                "INSERT INTO wallets SELECT generate_series(0, %d)".formatted(WALLETS - 1));
    }

    @Override
    public void step(Client client) {
        long id = writes.newId();
        List<Integer> wallets = client.pick(2, WALLETS);
        Runnable remit = () -> client.rows("SELECT remit(?, ?, ?)", wallets.get(0), wallets.get(1), id);
        Operation operation = client.random().nextBoolean()
                ? client.run("remit", remit)
                : client.transact("remit, repeatable read", "REPEATABLE READ", remit);
        writes.add(id, wallets.subList(0, 1), operation);
    }

    @Override
    public List<Anomaly> check(NodeSql router) {
        List<Anomaly> anomalies = new ArrayList<>(
                WriteChecker.check(writes.all(), Writes.marks(router, "SELECT payer, id FROM remittances")));
        anomalies.addAll(find(router, Kind.LOST, "never arrived", "SELECT id" + JOINED + "WHERE wallet IS NULL"));
        anomalies.addAll(find(router, Kind.PHANTOM, "was never sent", "SELECT id" + JOINED + "WHERE payer IS NULL"));
        anomalies.addAll(
                find(router, Kind.DOUBLED, "arrived twice", "SELECT id FROM receipts GROUP BY id HAVING count(*) > 1"));
        anomalies.addAll(find(
                router,
                Kind.TORN,
                "was wrongly credited or refunded",
                "SELECT id" + JOINED
                        + "WHERE refund <> (id % 10 = 0) OR wallet <> CASE WHEN refund THEN payer ELSE payee END"));
        anomalies.addAll(find(router, Kind.STALE, "overtook an earlier one", """
                SELECT id FROM (
                  SELECT id, r.nth < lag(r.nth) OVER (PARTITION BY payer, payee ORDER BY m.nth) AS early
                  FROM remittances m JOIN receipts r USING (id) WHERE NOT refund) arrivals
                WHERE early"""));
        return anomalies;
    }

    private static List<Anomaly> find(NodeSql router, Kind kind, String problem, String query) {
        return router.rows(query).stream()
                .map(row -> new Anomaly(kind, "remittance " + row.get(0) + " " + problem))
                .toList();
    }
}
