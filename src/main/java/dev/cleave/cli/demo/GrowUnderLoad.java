package dev.cleave.cli.demo;

import static dev.cleave.cli.client.Figures.counted;
import static dev.cleave.cli.client.Figures.time;
import static dev.cleave.sql.Quote.literal;

import dev.cleave.cli.moves.Move;
import dev.cleave.cli.moves.Overview;
import dev.cleave.cli.moves.Watch;
import java.util.List;

final class GrowUnderLoad implements Step {
    @Override
    public String title() {
        return "Add two nodes and move the rows, while the shop stays open";
    }

    @Override
    public void play(Stage stage, Shop shop) {
        stage.say(Traffic.CLIENTS + " clients now make payments between stores and read orders, all the time.");
        Traffic traffic = Traffic.start(stage.routerUrl(), shop);
        List<Move> moves;
        try (traffic) {
            moves = grow(stage);
        }
        shop.payments().addAll(traffic.acknowledged());

        stage.say("""
                Moved:                 %s
                Meanwhile:             %s and %s
                Longest pause:         %s, for which a move held statements back
                Longest client stall:  %s, the slowest statement as its client saw it""".formatted(
                        Overview.moved(moves),
                        counted(shop.payments().size(), "payment"),
                        counted(traffic.reads(), "read"),
                        time(Overview.longestPause(moves)),
                        time(traffic.longestStall())));
        stage.check(
                "every move is done",
                moves.stream().filter(move -> !move.state().equals("done")).toList(),
                List.of());
        stage.check("no client got an error", traffic.errors(), List.of());
        stage.check(
                "every read got the right answer",
                traffic.wrongAnswers().stream().distinct().limit(5).toList(),
                List.of());
    }

    private static List<Move> grow(Stage stage) {
        for (String node : stage.newNodes()) {
            String call = "CALL cleave.add_node(" + literal(node) + ", %s)";
            stage.echo(call.formatted(literal(stage.url(node).toString())));
            stage.router().run(call.formatted(literal(stage.url(node).textWithPassword())));
        }
        stage.gap();
        stage.say("This is the plan. The rate is set low, so that there is time to watch.");
        stage.show(Overview.plan(stage.router()));
        Watch watch = new Watch(stage.router());
        stage.show("CALL cleave.rebalance(max_rate => '3MB', wait => false)");
        stage.gap();
        return stage.follow(watch);
    }
}
