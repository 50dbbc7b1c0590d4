package dev.cleave.torture;

import dev.cleave.node.AdminConnection;
import dev.cleave.testing.Servers;
import dev.cleave.torture.Anomaly.Kind;
import dev.cleave.torture.Nemesis.Fault;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs the torture test, prints its counts, and exits with 1 if it found an anomaly. */
@Command(name = "torture", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class Torture implements Callable<Integer> {
    private static final Duration OVERTIME = Duration.ofMinutes(10);

    /** Each kind of operation must succeed, and partitions change owner, once in so many seconds on average. */
    private static final int SECONDS_FOR_A_SUCCESS = 60;

    enum Load {
        BANK(Bank::new),
        LISTS(Lists::new),
        CLAIMS(Claims::onTheKey),
        HANDLES(Claims::offTheKey),
        OUTBOX(Remittances::new),
        BYPASS(Bypass::new);

        @SuppressWarnings("ImmutableEnumChecker") // A constructor.
        private final Supplier<Workload> workload;

        Load(Supplier<Workload> workload) {
            this.workload = workload;
        }
    }

    @FunctionalInterface
    private interface Step {
        void run() throws Exception;
    }

    @Option(names = "--seconds", description = "How long the clients run.")
    int seconds = 60;

    @Option(names = "--seed", description = "Fixes the operations, the moves and the faults.")
    long seed = new Random().nextInt(1_000_000);

    @Option(names = "--workloads", split = ",", description = "Some of ${COMPLETION-CANDIDATES}.")
    List<Load> loads = Arrays.asList(Load.values());

    @Option(names = "--faults", split = ",", arity = "0..1", description = "None, or some of ${COMPLETION-CANDIDATES}.")
    List<Fault> faults = Arrays.asList(Fault.values());

    @Option(names = "--without", description = "Take out one of ${COMPLETION-CANDIDATES}. The test must then fail.")
    @Nullable
    Safeguard without;

    @Option(names = "--logs", description = "Where the logs of the operations, routers and nodes go.")
    Path logs = Path.of("target", "torture");

    public static void main(String[] arguments) {
        // Maven leaves its child running when it is killed.
        ProcessHandle.current().parent().ifPresent(parent -> parent.onExit().thenRun(() -> System.exit(1)));
        System.exit(new CommandLine(new Torture())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (seconds < 1) {
            System.err.println("--seconds must be at least 1.");
            return 2;
        }
        CompletableFuture.delayedExecutor(seconds + OVERTIME.toSeconds(), TimeUnit.SECONDS)
                .execute(this::giveUp);
        System.out.printf("Torture for %d s with --seed %d. The logs are in %s.%n", seconds, seed, logs);
        List<Workload> workloads =
                loads.stream().distinct().map(load -> load.workload.get()).toList();
        try (Arena arena = new Arena(logs)) {
            setUp(arena, workloads);
            long handoversBefore = handovers(arena);
            History history = new History();
            try {
                torment(arena, workloads, history);
                history.announce("checking");
                new Aftermath(arena, history).check();
                try (AdminConnection router = arena.connect()) {
                    workloads.forEach(workload -> history.report(workload.check(router)));
                }
                requireProgress(history, handovers(arena) - handoversBefore);
            } finally {
                history.print();
                history.save(logs);
            }
            System.out.printf("%n%s with --seed %d%n", history.isClean() ? "PASSED" : "FAILED", seed);
            return history.isClean() ? 0 : 1;
        }
    }

    private void giveUp() {
        System.out.printf("%nFAILED with --seed %d: the run has not ended%n", seed);
        System.exit(1);
    }

    private void setUp(Arena arena, List<Workload> workloads) {
        try (AdminConnection router = arena.connect()) {
            workloads.forEach(workload -> workload.setUp().forEach(router::run));
            router.run("CREATE ROLE %s LOGIN PASSWORD '%s'".formatted(Crowd.ROLE, Servers.PASSWORD));
            router.run("GRANT ALL ON ALL TABLES IN SCHEMA public TO " + Crowd.ROLE);
            router.run("GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO " + Crowd.ROLE);
            router.run("CALL cleave.rebalance()");
        }
        if (without != null) {
            Arena.NODES.forEach(node -> without.removeFrom(arena.node(node)));
        }
    }

    private void torment(Arena arena, List<Workload> workloads, History history)
            throws InterruptedException, ExecutionException {
        Random seeds = new Random(seed);
        Nemesis nemesis = new Nemesis(arena, faults, history, seeds.nextLong());
        ExecutorService threads = Executors.newCachedThreadPool();
        try (Shuffler shuffler = new Shuffler(arena, history, seeds.nextLong());
                Crowd crowd = new Crowd(arena, workloads, history, seeds.nextLong())) {
            List<Callable<Void>> loops = new ArrayList<>();
            loops.add(repeated(shuffler::step, history));
            if (!faults.isEmpty()) {
                loops.add(repeated(nemesis::step, history));
            }
            crowd.members().forEach(member -> loops.add(repeated(member::step, history)));
            for (Future<Void> loop : threads.invokeAll(loops)) {
                loop.get();
            }
            crowd.requireProgress(seconds);
            crowd.requireService();
        } finally {
            threads.shutdown();
        }
    }

    private Callable<Void> repeated(Step step, History history) {
        return () -> {
            while (history.now() < TimeUnit.SECONDS.toNanos(seconds)) {
                step.run();
            }
            return null;
        };
    }

    private void requireProgress(History history, long handovers) {
        int least = Math.max(1, seconds / SECONDS_FOR_A_SUCCESS);
        history.count("handovers", handovers);
        // A round of moves is planned only when the last has ended, and has a dozen handovers that faults interrupt.
        history.requireOfEachKind(kind -> kind.equals(Shuffler.PLAN) ? Math.max(1, least / 5) : least);
        if (handovers < least) {
            history.report(Kind.STUCK, "partitions changed owner %d times".formatted(handovers));
        }
    }

    private static long handovers(Arena arena) {
        return Long.parseLong(arena.node("home")
                .value("SELECT count(DISTINCT leg) FROM cleave.move WHERE state IN ('cleaning', 'done')"));
    }
}
