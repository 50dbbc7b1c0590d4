package dev.cleave.cli.demo;

import java.util.List;

final class PartitionByTime implements Step {
    private static final int HOURS_IN_FEBRUARY = 28 * 24;
    private static final String FEBRUARY = """
            SELECT count(*) AS hours FROM visits
            WHERE hour >= '2026-02-01' AND hour < '2026-03-01'""";

    @Override
    public String title() {
        return "Partition by time: one node answers for a month";
    }

    @Override
    public void play(Stage stage, Shop shop) {
        stage.say("A hash scatters neighbouring keys. A range keeps them together, which suits a log.");
        stage.show("CREATE TABLE visits (hour timestamp PRIMARY KEY, visitors int)");
        stage.show("CALL cleave.create_keyspace('time', 'timestamp', 'range', bounds => '{2026-02-01,2026-03-01}')");
        stage.show("CALL cleave.shard_table('visits', 'hour', 'time')");
        stage.show("CALL cleave.rebalance()");
        stage.show("""
                INSERT INTO visits SELECT hour, random() * 100
                FROM generate_series(timestamp '2026-01-01', '2026-03-31 23:00', '1 hour') hour""");
        String node = stage.show("SELECT lower_bound, upper_bound, node FROM cleave.partitions WHERE keyspace = 'time'")
                .rows()
                .get(1)
                .get(2);
        String hours = stage.show(FEBRUARY).value();
        stage.checkNodesAsked(FEBRUARY, 1);
        String expected = Integer.toString(HOURS_IN_FEBRUARY);
        stage.check(
                "the answer is all " + expected + " hours of February, and " + node + " holds no others",
                List.of(hours, stage.askNode(node, "SELECT count(*) FROM visits")),
                List.of(expected, expected));
    }
}
