package dev.cleave.cli.moves;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Tells how far the moves are, each time that it is shown their state. */
public sealed interface Display {
    void show(List<Flow> flows);

    /** For a terminal: a bar for each flow, redrawn in place. */
    final class Bars implements Display {
        /** The cursor cannot go back to a line that has left the screen. */
        private static final int MOST_BARS = 18;

        private static final int WIDTH = 20;
        private static final String ESCAPE = "\033[";

        private final PrintStream out;
        private final String margin;
        private int height;

        public Bars(PrintStream out, String margin) {
            this.out = out;
            this.margin = margin;
        }

        @Override
        public void show(List<Flow> flows) {
            List<String> lines = lines(flows);
            StringBuilder frame = new StringBuilder(height == 0 ? "" : "\r" + ESCAPE + height + "A" + ESCAPE + "J");
            // A line that wrapped would take two rows, so the terminal is told to cut it instead.
            frame.append(ESCAPE + "?7l");
            lines.forEach(line -> frame.append(margin).append(line).append('\n'));
            out.print(frame.append(ESCAPE + "?7h"));
            height = lines.size();
        }

        private static List<String> lines(List<Flow> flows) {
            List<Flow> shown = flows.size() <= MOST_BARS
                    ? flows
                    : flows.stream()
                            .sorted(Comparator.comparing(flow -> !flow.isActive()))
                            .limit(MOST_BARS)
                            .toList();
            int widest =
                    shown.stream().mapToInt(flow -> flow.route().length()).max().orElse(0);
            List<String> lines = new ArrayList<>();
            for (Flow flow : shown) {
                int filled = flow.percent() * WIDTH / 100;
                lines.add("%s%s [%s%s] %3d%% %s%s: %s"
                        .formatted(
                                flow.route(),
                                " ".repeat(widest - flow.route().length()),
                                "#".repeat(filled),
                                ".".repeat(WIDTH - filled),
                                flow.percent(),
                                flow.state(),
                                flow.remark(),
                                flow.figures()));
            }
            if (shown.size() < flows.size()) {
                lines.add("and " + (flows.size() - shown.size()) + " more");
            }
            return lines;
        }
    }

    /** For a log: a line when a flow enters a state, passes a step, or has something new to say. */
    final class Lines implements Display {
        private final PrintStream out;
        private final String margin;
        private final int step;
        private final Map<String, String> told = new HashMap<>();

        /** @param step in percent */
        public Lines(PrintStream out, String margin, int step) {
            this.out = out;
            this.margin = margin;
            this.step = step;
        }

        @Override
        public void show(List<Flow> flows) {
            for (Flow flow : flows) {
                String news = flow.percent() / step + flow.state() + flow.remark();
                if (!news.equals(told.put(flow.route(), news))) {
                    out.println("%s%s %3d%% %s%s: %s"
                            .formatted(
                                    margin, flow.route(), flow.percent(), flow.state(), flow.remark(), flow.figures()));
                }
            }
        }
    }
}
