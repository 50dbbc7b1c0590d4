package dev.cleave.cli.moves;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DisplayTest {
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private final PrintStream out = new PrintStream(written, true, UTF_8);

    @Test
    void aLogGetsALineOnlyForNews() {
        Display display = new Display.Lines(out, "", 10);
        for (Move move : List.of(
                move("n2", "planned", 0, ""),
                move("n2", "planned", 0, ""),
                move("n2", "copying", 110, ""),
                move("n2", "copying", 190, ""),
                move("n2", "copying", 4000, ""),
                move("n2", "catching_up", 4000, "waits\nfor \033process 7"),
                move("n2", "cleaning", 4000, ""))) {
            display.show(Flow.of(List.of(move)));
        }
        assertThat(written.toString(UTF_8)).isEqualTo("""
                k: home -> n2   0% planned: 0 rows, 0 B
                k: home -> n2  11% copying: 11 rows, 110 B, 10 B/s, 1 min 29 s left
                k: home -> n2  99% copying: 400 rows, 3.9 kB, 10 B/s
                k: home -> n2  99% catching up (waits for \\x1Bprocess 7): 400 rows, 3.9 kB
                k: home -> n2 100% cleaning: 400 rows, 3.9 kB
                """);
    }

    @Test
    void movesOnOneRouteShareABarThatIsRedrawnInPlace() {
        Display display = new Display.Bars(out, "");
        List<Flow> flows = Flow.of(
                List.of(move("n2", "done", 1000, ""), move("n10", "failed", 0, "full"), move("n2", "planned", 0, "")));
        display.show(flows);
        String frame = written.toString(UTF_8);
        display.show(flows);

        assertThat(frame.replaceAll("\033\\[\\?7[lh]", "")).isEqualTo("""
                k: home -> n2  [##########..........]  50% planned: 100 rows, 1000 B
                k: home -> n10 [....................]   0% failed (full): 0 rows, 0 B
                """);
        assertThat(written.toString(UTF_8)).isEqualTo(frame + "\r\033[2A\033[J" + frame);
    }

    @Test
    void ofTooManyBarsTheActiveOnesAreShown() {
        new Display.Bars(out, "")
                .show(Flow.of(IntStream.range(0, 100)
                        .mapToObj(i -> move("n" + i, i == 99 ? "copying" : "planned", 0, ""))
                        .toList()));
        assertThat(written.toString(UTF_8)).contains("-> n99", "and 82 more").hasLineCount(20);
    }

    private static Move move(String target, String state, long bytes, String remark) {
        return new Move(1, "k", "home", target, state, bytes / 10, bytes, 1000, 10, Duration.ZERO, remark);
    }
}
