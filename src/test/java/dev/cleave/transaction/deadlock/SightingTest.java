package dev.cleave.transaction.deadlock;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cleave.node.ServerProcess;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Client N has process N on both node a and node b. */
class SightingTest {
    private static final UUID ROUTER = new UUID(0, 1);
    private static final Set<ClientWait> TWO = Set.of(client(1), client(2));
    private static final Set<LockWait> CYCLE = Set.of(lock("a", 1, 2, 10), lock("b", 2, 1, 20));

    @Test
    void theClientThatClosedTheCycleIsTheVictim() {
        assertThat(look(TWO, CYCLE, 0).victims()).containsOnlyKeys(client(2));
    }

    @Test
    void aCycleWithinANodeIsLeftToIt() {
        assertThat(look(TWO, Set.of(lock("a", 1, 2, 10, false), lock("a", 2, 1, 20, false)), 0)
                        .victims())
                .isEmpty();
    }

    @Test
    void aBlockerAtWorkMayYetLetGo() {
        assertThat(look(TWO, Set.of(lock("a", 1, 2, 10, false), lock("b", 2, 1, 20)), 0)
                        .victims())
                .isEmpty();
    }

    @Test
    void waitsThatMayNotHaveOverlappedProveNothing() {
        Sighting earlier = look(TWO, CYCLE, 5);
        Set<LockWait> renewed = Set.of(lock("a", 1, 2, 30), lock("b", 2, 1, 20));
        assertThat(look(TWO, renewed, 7).provenBy(earlier).victims()).isEmpty();
        assertThat(look(TWO, CYCLE, 6).provenBy(earlier).victims()).isEmpty();
        assertThat(look(TWO, CYCLE, 7).provenBy(earlier).victims()).hasSize(1);
    }

    @Test
    void oneUserOfAPoolThatCanMoveIsEnough() {
        ClientWait waiter = new ClientWait(ROUTER, 1, 30, Set.of(on("a", 1)), Set.of(on("b", 2), on("b", 3)));
        Set<ClientWait> clients = Set.of(waiter, client(2), client(3));
        assertThat(look(clients, Set.of(lock("a", 2, 1, 10)), 0).victims()).isEmpty();
        assertThat(look(clients, Set.of(lock("a", 2, 1, 10), lock("a", 3, 1, 20)), 0)
                        .victims())
                .containsOnlyKeys(waiter);
    }

    /** Even clients wait on node a for odd ones, which wait on node b, so every cycle crosses nodes. */
    @Test
    void theVictimsAreThoseThatAJudgeWhoSawEachWaitBeginWouldHaveChosen() {
        for (int seed = 0; seed < Integer.getInteger("samples", 500); seed++) {
            Random random = new Random(seed);
            int size = 2 + 2 * random.nextInt(6);
            List<Integer> order =
                    new ArrayList<>(IntStream.range(0, size).boxed().toList());
            Collections.shuffle(order, random);
            Set<ClientWait> clients = new HashSet<>();
            Set<LockWait> locks = new HashSet<>();
            Set<LockWait> surviving = new HashSet<>();
            Set<ClientWait> expected = new HashSet<>();
            for (int waiter : order) {
                Set<LockWait> waits = new HashSet<>();
                for (int i = random.nextInt(3); i > 0; i--) {
                    int blocker = 2 * random.nextInt(size / 2) + 1 - waiter % 2;
                    waits.add(lock(waiter % 2 == 0 ? "a" : "b", waiter, blocker, 1 + order.indexOf(waiter)));
                }
                clients.add(client(waiter));
                locks.addAll(waits);
                if (waits.stream().anyMatch(wait -> reaches(wait.blocker().pid(), waiter, surviving))) {
                    expected.add(client(waiter));
                } else {
                    surviving.addAll(waits);
                }
            }
            assertThat(look(clients, locks, 0).victims().keySet())
                    .as("seed " + seed)
                    .isEqualTo(expected);
        }
    }

    private static boolean reaches(int from, int to, Set<LockWait> acyclic) {
        return from == to
                || acyclic.stream()
                        .anyMatch(wait -> wait.waiter().pid() == from
                                && reaches(wait.blocker().pid(), to, acyclic));
    }

    private static Sighting look(Set<ClientWait> clients, Set<LockWait> locks, long round) {
        return new Sighting(clients, locks, Map.of(ROUTER, round));
    }

    private static ClientWait client(int number) {
        return new ClientWait(ROUTER, number, 0, Set.of(on("a", number), on("b", number)), Set.of());
    }

    private static LockWait lock(String node, int waiter, int blocker, long since) {
        return lock(node, waiter, blocker, since, true);
    }

    private static LockWait lock(String node, int waiter, int blocker, long since, boolean blockerRests) {
        return new LockWait(on(node, waiter), since, "a row", on(node, blocker), blockerRests);
    }

    private static ServerProcess on(String node, int pid) {
        return new ServerProcess(node, pid);
    }
}
