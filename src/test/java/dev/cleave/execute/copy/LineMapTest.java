package dev.cleave.execute.copy;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;

class LineMapTest {
    @Test
    void findsLinesInAnyOrderAfterSpilling() {
        Random random = new Random(1);
        long[] nodeLines = new long[100_000];
        long[] clientLines = new long[nodeLines.length];
        try (LineMap map = new LineMap()) {
            for (int row = 1; row < nodeLines.length; row++) {
                int lines = 1 + random.nextInt(3);
                nodeLines[row] = nodeLines[row - 1] + lines;
                clientLines[row] = clientLines[row - 1] + lines + random.nextInt(row % 100 == 0 ? 1 << 30 : 200);
                map.add(lines, clientLines[row]);
                if (row % 1000 == 0) {
                    assertThat(map.clientLine(nodeLines[row])).isEqualTo(clientLines[row]);
                }
            }
            for (int i = 0; i < 50; i++) {
                int row = 1 + random.nextInt(nodeLines.length - 1);
                assertThat(map.clientLine(nodeLines[row])).isEqualTo(clientLines[row]);
            }
        }
    }
}
