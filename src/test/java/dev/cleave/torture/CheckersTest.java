package dev.cleave.torture;

import static dev.cleave.torture.Anomaly.Kind.DOUBLED;
import static dev.cleave.torture.Anomaly.Kind.LOST;
import static dev.cleave.torture.Anomaly.Kind.PHANTOM;
import static dev.cleave.torture.Anomaly.Kind.STALE;
import static dev.cleave.torture.Anomaly.Kind.TORN;
import static dev.cleave.torture.Operation.Outcome.COMMITTED;
import static dev.cleave.torture.Operation.Outcome.DELAYED;
import static dev.cleave.torture.Operation.Outcome.FAILED;
import static dev.cleave.torture.Operation.Outcome.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.torture.Anomaly.Kind;
import dev.cleave.torture.ListChecker.Read;
import dev.cleave.torture.Operation.Outcome;
import dev.cleave.torture.Write.Mark;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Small histories. Keys are letters, and "a1" is the mark of write 1 at key a. */
class CheckersTest {
    @ParameterizedTest
    @CsvSource({
        "COMMITTED, a1 b1,",
        "COMMITTED, '', LOST",
        "COMMITTED, a1, LOST",
        "COMMITTED, a1 b1 b1, DOUBLED",
        "COMMITTED, a1 b1 c1, PHANTOM",
        "COMMITTED, a1 b1 a2, PHANTOM",
        "DELAYED, a1 b1,",
        "DELAYED, b1, LOST",
        "FAILED, '',",
        "FAILED, a1 b1, PHANTOM",
        "UNKNOWN, '',",
        "UNKNOWN, a1 b1,",
        "UNKNOWN, b1, TORN",
        "UNKNOWN, a1 a1 b1 b1, DOUBLED"
    })
    void aWriteLeavesWhatItsClientWasTold(Outcome outcome, String left, Kind expected) {
        assertThat(kinds(WriteChecker.check(List.of(write(1, "ab", outcome, 0)), marks(left))))
                .isEqualTo(expected == null ? List.of() : List.of(expected));
    }

    @Test
    void aReadSeesWhatWasAcknowledgedBeforeItBegan() {
        assertThat(lists(write(1, "a", COMMITTED, 0), "a1", read("a", "a1", 20)))
                .isEmpty();
        assertThat(lists(write(1, "a", COMMITTED, 0), "a1", read("a", "", 5))).isEmpty();
        assertThat(lists(write(1, "a", COMMITTED, 0), "a1", read("a", "", 20))).containsExactly(STALE);
    }

    @Test
    void aWriteInDoubtMayShowLateButNeverVanishes() {
        for (Outcome outcome : List.of(UNKNOWN, DELAYED)) {
            Write write = write(1, "a", outcome, 0);
            assertThat(lists(write, "a1", read("a", "", 20), read("a", "a1", 40)))
                    .isEmpty();
            assertThat(lists(write, "a1", read("a", "a1", 20), read("a", "", 40)))
                    .containsExactly(STALE);
        }
        assertThat(lists(write(1, "a", UNKNOWN, 0), "", read("a", "a1", 20))).containsExactly(LOST);
    }

    @Test
    void aReadSeesATransactionWhollyOrNotAtAll() {
        Write write = write(1, "ab", COMMITTED, 0);
        assertThat(lists(write, "a1 b1", read("ab", "a1 b1", 5), read("ab", "", 5), read("ac", "a1", 5)))
                .isEmpty();
        assertThat(lists(write, "a1 b1", read("ab", "a1", 5))).containsExactly(TORN);
    }

    @Test
    void aReadSeesAListInItsLastOrder() {
        List<Write> writes = List.of(write(1, "a", COMMITTED, 0), write(2, "a", COMMITTED, 0));
        assertThat(kinds(ListChecker.check(writes, List.of(read("a", "a2", 5)), listsOf("a", "a2 a1"))))
                .isEmpty();
        assertThat(kinds(ListChecker.check(writes, List.of(read("a", "a1", 5)), listsOf("a", "a2 a1"))))
                .containsExactly(LOST);
    }

    @Test
    void aNameHasOneOwner() {
        Write first = write(1, "a", COMMITTED, 0);
        assertThat(claims("a1", first, write(2, "a", UNKNOWN, 0))).isEmpty();
        assertThat(claims("a1 a2", first, write(2, "a", UNKNOWN, 0))).containsExactly(DOUBLED);
        assertThat(claims("a2", first, write(2, "a", COMMITTED, 0))).containsExactly(LOST);
    }

    @Test
    void onlyAnOwnerIsAReasonToRefuseAClaim() {
        Write refused = new Write(2, List.of("a", "b"), new Operation("claim", 20, 30, FAILED, "23505"));
        assertThat(claims("b1", write(1, "b", UNKNOWN, 0), refused)).isEmpty();
        assertThat(claims("", write(1, "b", UNKNOWN, 0), refused)).containsExactly(PHANTOM);
        assertThat(claims("b1", write(1, "b", COMMITTED, 40), refused)).containsExactly(PHANTOM);
    }

    private static List<Kind> lists(Write write, String last, Read... reads) {
        return kinds(ListChecker.check(List.of(write), List.of(reads), listsOf("abc", last)));
    }

    private static List<Kind> claims(String left, Write... claims) {
        return kinds(ClaimChecker.check(List.of(claims), marks(left)));
    }

    /** Every operation lasts for 10. */
    private static Write write(long id, String keys, Outcome outcome, long start) {
        return new Write(id, letters(keys), new Operation("write", start, start + 10, outcome, null));
    }

    private static Read read(String keys, String seen, long start) {
        return new Read(listsOf(keys, seen), new Operation("read", start, start + 10, COMMITTED, null));
    }

    private static Map<String, List<Long>> listsOf(String keys, String items) {
        Map<String, List<Long>> lists = new HashMap<>();
        for (String key : letters(keys)) {
            lists.put(
                    key,
                    marks(items).stream()
                            .filter(mark -> mark.key().equals(key))
                            .map(Mark::write)
                            .toList());
        }
        return lists;
    }

    private static List<Mark> marks(String text) {
        return Arrays.stream(text.split(" ", -1))
                .filter(mark -> !mark.isEmpty())
                .map(mark -> new Mark(mark.substring(0, 1), Long.parseLong(mark.substring(1))))
                .toList();
    }

    private static List<String> letters(String keys) {
        return keys.chars().mapToObj(Character::toString).toList();
    }

    private static List<Kind> kinds(List<Anomaly> anomalies) {
        return anomalies.stream().map(Anomaly::kind).toList();
    }
}
