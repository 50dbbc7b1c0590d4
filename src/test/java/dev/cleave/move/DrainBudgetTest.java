package dev.cleave.move;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class DrainBudgetTest {
    @Test
    void slowWritersSoonGetTheirTime() {
        assertThat(millisAfter(8, Duration.ofSeconds(1)))
                .containsExactly(100L, 100L, 100L, 100L, 100L, 200L, 400L, 800L);
    }

    @Test
    void slowRoutersCannotStarveAHandover() {
        assertThat(millisAfter(16, Duration.ZERO)).endsWith(100L, 200L, 400L, 800L, 1600L, 3200L, 5000L, 5000L);
    }

    private static List<Long> millisAfter(int failures, Duration writersLast) {
        DrainBudget budget = new DrainBudget();
        List<Long> allowed = new ArrayList<>();
        for (int i = 0; i < failures; i++) {
            budget.failed(writersLast);
            allowed.add(budget.allowed().toMillis());
        }
        return allowed;
    }
}
